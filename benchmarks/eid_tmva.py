"""Compares electron classifiers with ROOT's TMVA, trained and tested on the same tracks.

The models must come from `recochain train eid SAMPLE` with the default seed. TMVA's fits and scores
stay in FOLDER, so only the first run is long, and only that one needs ROOT's root-config on PATH:
    micromamba run -p $PWD/.root-env .venv/bin/python benchmarks/eid_tmva.py SAMPLE FOLDER MODEL
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from eid_tmva_fits import Fit, Study
from eid_tmva_settings import CHOSEN, DEFAULTS, DEFAULTS_ROWS, TRIAL_INTERVALS, TRIAL_ROWS, TRIALS
from eid_tmva_tables import LABELS, PURITY, compare, merit, print_comparison, print_table

from mpd_tasks.evaluation.statistics import Ranked
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.training.eid import train_eid
from recochain.models.split import SEEN_KEY, share_seen

BEST = "TMVA best"
SCORED = ("validation", "test")
# The speed test takes every so-manyth test track.
STRIDE = 6
REPEATS = 3


def final_fits(study):
    intervals = range(len(LABELS) - 1)
    return {name: [Fit(study, setting, i) for i in intervals] for name, setting in CHOSEN.items()}


def search(study):
    trials = [(setting, TRIAL_ROWS) for setting in TRIALS]
    trials += [(DEFAULTS, DEFAULTS_ROWS), (CHOSEN["TMVA MLP"], DEFAULTS_ROWS)]
    parts = [study.part("validation", interval) for interval in TRIAL_INTERVALS]
    found = []
    for setting, rows in trials:
        fits = [Fit(study, setting, interval, rows) for interval in TRIAL_INTERVALS]
        pairs = [(fit.scores("validation"), part) for fit, part in zip(fits, parts, strict=True)]
        ranked = [Ranked(*pair) for pair in pairs]
        found.append(
            {
                "setting": str(setting),
                "tracks": [fit.rows for fit in fits],
                "CPU s": [round(fit.seconds, 1) for fit in fits],
                "efficiency at 99% purity": [round(r.efficiency_at(PURITY), 3) for r in ranked],
                "mean at 96-99.5%": [round(merit(*pair), 3) for pair in pairs],
                "hadrons per million at 90% efficiency": [
                    round(1e6 * r.hadron_efficiency_at(0.9), 1) for r in ranked
                ],
            }
        )
    where = " / ".join(LABELS[interval] for interval in TRIAL_INTERVALS)
    rows = [[s, *(" / ".join(map(str, v)) for v in rest)] for s, *rest in map(dict.values, found)]
    print_table(f"Trials, on validation tracks at p of {where} GeV/c", list(found[0]), rows)
    return found


def gathered(study, fits):
    """The scores of one fit for each interval, in the order of the tracks."""
    found = {name: np.zeros(len(study.sets[name])) for name in SCORED}
    for name, scores in found.items():
        for fit, rows in zip(fits, study.rows[name], strict=True):
            scores[rows] = fit.scores(name)
    return found


def load(study, path):
    pid = ElectronPID(model=path)
    if share_seen(
        pid.loaded.metadata.get(SEEN_KEY, ""), np.unique(study.sets["test"].truth["uid"])
    ):
        sys.exit(f"{path} was trained on some of the test events; train it with the default seed")
    return pid


def quality(study, models):
    pids = {path.stem: load(study, path) for path in models}
    fits, merits = final_fits(study), {}
    for name, own in fits.items():
        parts = (study.part("validation", fit.interval) for fit in own)
        merits[name] = [merit(f.scores("validation"), p) for f, p in zip(own, parts, strict=True)]
    winners = [list(fits)[index] for index in np.argmax(list(merits.values()), axis=0)]
    seconds = {name: [fit.seconds for fit in own] for name, own in fits.items()}
    fits[BEST] = [fits[name][interval] for interval, name in enumerate(winners)]
    scores, shipped = {name: gathered(study, own) for name, own in fits.items()}, {}
    for name, pid in pids.items():
        results = {part: pid.identify(study.sets[part].columns) for part in SCORED}
        scores[name] = {part: result["score"] for part, result in results.items()}
        shipped[name] = results["test"]["selected"]

    tracks = {name: [len(each) for each in rows] for name, rows in study.rows.items()}
    rows = [[f"{name} tracks", *(f"{n:,}" for n in (*v, sum(v)))] for name, v in tracks.items()]
    rows += [[f"{name}, CPU s", *map(round, (*v, sum(v)))] for name, v in seconds.items()]
    rows += [[f"{name}, merit", *(f"{m:.3f}" for m in v), ""] for name, v in merits.items()]
    title = "Fits. The merit is the mean efficiency at purities of 96-99.5%, on validation tracks"
    print_table(title, ["p, GeV/c", *LABELS], [*rows, [BEST, *winners, ""]])
    settings = {name: str(setting) for name, setting in CHOSEN.items()}
    print("", *(f"- {name}: {setting}" for name, setting in settings.items()), sep="\n")
    found = compare(scores, study.sets, BEST, shipped)
    print_comparison(found)
    facts = {"intervals": LABELS, "tracks": tracks, "settings": settings, "cpu_seconds": seconds}
    return facts | {"validation_merit": merits, "best": winners} | found


def timed(call):
    """CPU seconds and clock seconds."""
    cpu, clock = time.process_time(), time.perf_counter()
    call()
    return time.process_time() - cpu, time.perf_counter() - clock


def speed(study, sample, models):
    """The Reader gets its inputs computed and sorted by interval, and `predict` gets them raw."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    fits = final_fits(study)
    rows = np.sort(np.concatenate([each[::STRIDE] for each in study.rows["test"]]))
    columns = dict(study.sets["test"].take(rows).columns)
    rates = {
        name: len(rows) / sum(fit.read("test", STRIDE)[1] for fit in own)
        for name, own in fits.items()
    }
    # An interval where nothing can be selected is reported with the efficiencies.
    warnings.filterwarnings("ignore", "tracks not selected")
    for path in models:
        pid = ElectronPID(model=path)
        calls = [timed(lambda pid=pid: pid.predict(columns))[0] for _ in range(1 + REPEATS)]
        rates[path.stem] = len(rows) / statistics.median(calls[1:])
    print_table(
        f"Scoring {len(rows):,} tracks in memory, on one core",
        ["", "tracks per CPU s", *(f"times {name}" for name in fits)],
        [[n, f"{r:,.0f}", *(f"{r / rates[name]:.2f}" for name in fits)] for n, r in rates.items()],
    )
    with tempfile.TemporaryDirectory() as scratch:
        cpu, clock = timed(lambda: train_eid(sample, Path(scratch, "model.onnx"), progress=False))
    # The machine's pace may have changed since the fits were recorded, so one is repeated.
    quickest = min(fits["TMVA MLP"], key=lambda fit: fit.seconds)
    pace = quickest.fit_anew() / quickest.seconds
    seconds = {name: pace * sum(fit.seconds for fit in own) for name, own in fits.items()}
    seconds["train_eid"] = cpu
    print_table(
        f"Training on one core. TMVA's are the recorded fits, times {pace:.2f} for today's pace; "
        f"train_eid is from file to file, and took {clock:.1f} s by the clock",
        ["", "CPU s", "times train_eid"],
        [[name, f"{own:.1f}", f"{own / cpu:.1f}"] for name, own in seconds.items()],
    )
    return {"tracks": len(rows), "tracks_per_second": rates, "training_cpu_seconds": seconds}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sample", type=Path, help="from `recochain simulate mpd --enrich`")
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="*", help="ONNX files")
    step = parser.add_mutually_exclusive_group()
    step.add_argument("--search", action="store_true", help="try TMVA's settings on a subset")
    step.add_argument("--speed", action="store_true", help="time scoring and training")
    args = parser.parse_args()
    if len({path.stem for path in args.models}) < len(args.models):
        parser.error("the tables name a model by its file, so give each another name")
    study = Study(args.sample, args.folder)
    if args.search:
        name, found = "search", search(study)
    elif args.speed:
        name, found = "speed", speed(study, args.sample, args.models)
    else:
        name, found = "comparison", quality(study, args.models)
    (args.folder / f"{name}.json").write_text(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
