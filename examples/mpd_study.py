"""Repeats the MPD paper's study in FOLDER, and rebuilds the bundled model as mpd-bibi-9.2.onnx.

    python examples/mpd_study.py FOLDER

UrQMD takes about two and a half hours of one core, and the rest about 35 minutes. It needs the
train and urqmd extras, and goes on after an interruption.
"""

import contextlib
import os
import sys
from pathlib import Path

from mpd_tasks import simulate_mpd, train_eid
from recochain import Chain, UrqmdSource, evaluate

WORKERS = os.cpu_count()
# The same collisions are in the test set of every model, whichever sample it is trained on.
SAMPLES = {"study.root": 7, "tracks/": 28}
MODELS = {
    **{
        kind: ("study.root", {"kind": kind})
        for kind in ("smooth", "mlp", "mlp-binned", "bdt", "bdt-binned")
    },
    "mpd-bibi-9.2": ("tracks/", {"epochs": 12}),
    "large": ("tracks/", {"layers": (128, 128, 128, 128), "epochs": 12}),
}

Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
# From inside, so that the cards name the samples without a path.
with contextlib.chdir(sys.argv[1]):
    if not Path("urqmd.root").exists():
        collisions = UrqmdSource(events=9000, seed=1)
        Chain(keep=["Particle"]).run(collisions, "urqmd.root", workers=WORKERS)
    for name, reuse in SAMPLES.items():
        if not (Path(name).is_file() or Path(name, "manifest.json").exists()):
            options = {"reuse": reuse, "enrich": True, "seed": 1, "overwrite": True}
            simulate_mpd(name, inputs="urqmd.root", workers=WORKERS, **options)
    for name, (sample, options) in MODELS.items():
        if not Path(f"{name}.onnx").exists():
            train_eid(sample, f"{name}.onnx", resume=True, **options)
    models = [f"{name}.onnx" for name in MODELS]
    options = {"held_out": True, "overwrite": True}
    evaluate("mpd-bibi-9.2.onnx", "tracks/", "bundled", **options)
    metrics = evaluate(models, "study.root", "report", variations=False, **options)
print(*metrics["summary"], sep="\n")
