"""Times an imported BDT of 850 trees against TMVA::Reader, on one core and the same tracks.

    micromamba run -p .root-env .venv/bin/python benchmarks/tmva_import.py FOLDER

FOLDER keeps the compiled Reader and the trained classifiers; only the first run needs ROOT's tools.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from eid_tmva_fits import RAW, Study, write_trees

from mpd_tasks import ElectronPID, import_tmva

TRAINED, TIMED, REPEATS = 10_000, 50_000, 3
FORESTS = {
    "AdaBoost": "NTrees=850:MaxDepth=3:MinNodeSize=2.5%:BoostType=AdaBoost:nCuts=20",
    "Grad": "NTrees=850:MaxDepth=3:MinNodeSize=2.5%:BoostType=Grad:Shrinkage=0.1:nCuts=20",
}


class Tmva(Study):
    """Only the compiled program of a study."""

    def __init__(self, folder):
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)


def invented(rows, electron, seed):
    """The classes overlap in all eleven inputs, so that the trees grow full and differ."""
    values = np.random.default_rng(seed).normal(size=(len(RAW), rows))
    values += electron * (0.3 + 0.4 * np.roll(values, 1, axis=0))
    return dict(zip(RAW, np.exp(0.3 * values).astype(np.float32), strict=True))


def compare(tmva, name, options):
    folder, path, inputs = tmva.folder / name, tmva.folder / "tracks.root", ",".join(RAW)
    weights = folder / "fit" / "weights" / "eid_model.weights.xml"
    tracks = invented(TIMED, np.arange(TIMED) % 2, 0)
    if not path.exists():
        trees = {"timed": tracks}
        for part, rows in ("train", TRAINED // 2), ("check", 100):
            for kind, electron in ("electrons", 1), ("hadrons", 0):
                columns = invented(rows, electron, len(trees))
                trees[f"{part}_{kind}"] = columns | {"weight": np.ones(rows)}
        write_trees(path, trees)
    if not weights.exists():
        folder.mkdir(exist_ok=True)
        tmva.run(folder / "fit.log", "fit", path, inputs, folder, "BDT", options, "")
    import_tmva(weights, folder / "model.onnx", overwrite=True)
    pid = ElectronPID(model=folder / "model.onnx", threshold=0)
    reader, ours = [], []
    for _ in range(REPEATS):
        arguments = path, inputs, weights, folder / "scores.f64", "timed", 1
        reader.append(tmva.run(folder / "read.log", "read", *arguments))
        started = time.process_time()
        score = pid.predict(tracks)["score"]
        ours.append(time.process_time() - started)
    difference = abs(score - np.fromfile(folder / "scores.f64")).max()
    print(
        f"| {name} | {TIMED / min(reader):,.0f} | {TIMED / min(ours):,.0f} "
        f"| {min(reader) / min(ours):.1f} | {difference:.1g} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tmva = Tmva(parser.parse_args().folder)
    print("| Boosting | Reader, tracks/s | `predict`, tracks/s | Ratio | Largest difference |")
    print("|---|---|---|---|---|")
    for name, options in FORESTS.items():
        compare(tmva, name, options)
