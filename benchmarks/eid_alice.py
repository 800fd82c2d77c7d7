"""The default electron model beside scikit-learn's gradient boosting, on ALICE's tagged tracks.

Takes the folder with the four files of github.com/Pratikshaisdead/Project_4_PID_Alice.
"""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import uproot
from sklearn.ensemble import HistGradientBoostingClassifier

from mpd_tasks import ElectronPID, train_eid
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.statistics import Ranked

FILES = {
    "alice_electrons.root": 11,
    "alice_pions.root": 211,
    "alice_kaons_20k.csv.gz": 321,
    "alice_protons_20k.csv.gz": 2212,
}
FEATURES = ["p", "eta", "dEdxTPC", "dEdxITS", "NclusterPIDTPC"]


def tagged_tracks(folder):
    def read(path):
        if path.suffix == ".root":
            return pd.DataFrame(uproot.open(path)["data"].arrays(library="np"))
        return pd.read_csv(path)

    tables = [read(folder / name).assign(pdg=pdg) for name, pdg in FILES.items()]
    table = pd.concat(tables)[[*FEATURES, "phi", "pdg"]].astype(np.float32)
    return table.drop_duplicates(["p", "eta", "phi"], ignore_index=True)


def figures(score, tracks):
    ranked = Ranked(score, tracks)
    return 100 * np.array([1 - ranked.auc(), ranked.hadron_efficiency_at(0.9)])


def compared(ours, theirs, tracks, rng):
    """Each figure of both, and the error of their difference from resampling the same tracks."""
    resampled = (tracks.reweighted(rng.poisson(size=len(tracks))) for _ in range(100))
    errors = np.std([figures(ours, each) - figures(theirs, each) for each in resampled], 0)
    found = zip(figures(ours, tracks), figures(theirs, tracks), errors, strict=True)
    return [f"{a:.3f} | {b:.3f} | {a - b:+.3f} ± {error:.3f}" for a, b, error in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    table = tagged_tracks(parser.parse_args().folder)
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder) / "tracks.parquet", Path(folder) / "alice.onnx"
        table.to_parquet(path)
        card = train_eid(path, model, features=FEATURES)
        pid = ElectronPID(model=model)
        columns = pid.meaning.cleaned({name: table[name].to_numpy() for name in FEATURES})
    truth = {"electron": (table.pdg == 11).to_numpy(), "weight": np.ones(len(table))}
    tracks = Labelled(columns, truth, "p")
    is_test = tracks.split(card.details["split_by"], 0, 0.5)["test"]
    test, known = tracks.take(is_test), tracks.take(~is_test)
    assert len(test) == card.training["tracks"]["test"]
    boosting = HistGradientBoostingClassifier(random_state=0)
    boosting.fit(pd.DataFrame(known.columns), known.electron)
    ours = pid.identify(test.columns)["score"]
    theirs = boosting.decision_function(pd.DataFrame(test.columns))
    print(f"{len(tracks):,} distinct tracks, {len(test):,} of them tested. Figures in percent.")
    print(
        "| p | Electrons | 1 - AUC | theirs | difference | Hadrons at 90% | theirs | difference |"
    )
    edges, rng = card.details["intervals"], np.random.default_rng(0)
    for (low, high), rows in zip(pairwise(edges), test.in_intervals(edges), strict=True):
        part = test.take(rows)
        cells = " | ".join(compared(ours[rows], theirs[rows], part, rng))
        print(f"| {low:g} to {high:g} | {part.electron.sum():,} | {cells} |")


if __name__ == "__main__":
    main()
