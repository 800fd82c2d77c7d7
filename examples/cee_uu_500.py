"""Rebuilds the bundled model as FOLDER/cee-uu-500.onnx, in about half an hour on two cores.

    python examples/cee_uu_500.py FOLDER

It shares the folder and its `grid` with cee_table1.py, and goes on after an interruption.
"""

import contextlib
import os
import sys
from pathlib import Path

from cee_tasks import simulate_cee, train_centrality

URQMD = Path(__file__).resolve().parent / "data" / "uu_urqmd.root"
SAMPLES = {
    "grid": {"n_events": 200_000, "b": "grid", "seed": 1},
    "peripheral": {"n_events": 30_000, "b": "flat", "b_range": (12.05, 16), "seed": 2},
    "hard": {"n_events": 20_000, "b": "flat", "b_range": (0, 16), "eos": "hard", "seed": 3},
}

Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
# From inside, so that the card names the samples without a path.
with contextlib.chdir(sys.argv[1]):
    for name, options in SAMPLES.items():
        if not Path(name, "manifest.json").exists():
            simulate_cee(f"{name}/", workers=os.cpu_count(), resume=True, **options)
    others = {"QMD with the hard equation of state": "hard", "UrQMD cascade": URQMD}
    card = train_centrality(
        ["grid", "peripheral"], "cee-uu-500.onnx", other_generators=others, resume=True
    )
print(f"MAE on the test events: {card.metrics['test']['mae']:.3f} fm")
