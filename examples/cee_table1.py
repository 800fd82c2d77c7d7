"""The CEE paper's table 1 on recochain's own simulation, with the default model beside it.

    python examples/cee_table1.py study/                                  # about an hour, 2 cores
    python examples/cee_table1.py study/ --events 1210000 --minutes 600   # the paper's size

Run the same command again to go on after an interruption.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cee_tasks
import recochain

# MAE, MSE and R2 in arXiv:2307.15355, from IQMD and Geant4.
PAPER = {
    "cnn-ps-fw": (0.583, 0.585, 0.927),
    "cnn-ps-tot": (0.269, 0.108, 0.987),
    "cnn-hit": (0.506, 0.435, 0.946),
    "gat-hit": (0.479, 0.394, 0.951),
    "gat-hit-far": (0.487, 0.405, 0.951),
    "gat-hit-near": (0.492, 0.411, 0.949),
    "fc-hit": (0.547, 0.536, 0.934),
}
MASKED = ["gat-hit-far", "gat-hit-near"]
ON_ALL_EVENTS = ["gat-hit", "cnn-hit", "cnn-ps-fw", "cnn-ps-tot", "set", "fc-hit"]


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path)
    add("--events", type=int, default=200_000)
    add("--masked-events", type=int, default=3125, help="for the masked GATs")
    add("--curve", type=int, nargs="*", default=[12_500, 50_000], help="for the learning curves")
    add("--minutes", type=float, default=8, help="processor time for each model")
    add("--workers", "-j", type=int, default=2)
    return parser.parse_args()


def model_path(folder, kind, events):
    return folder / f"{kind}-{events}.onnx"


def train(folder, kind, events, minutes):
    """As in the paper, on the uniform sample as it is."""
    path = model_path(folder, kind, events)
    if not path.exists():
        options = {"kind": kind, "prior": "flat", "minutes": minutes, "events": (0, events)}
        cee_tasks.train_centrality(folder / "grid", path, resume=True, progress=False, **options)
        print(f"trained {path}", flush=True)


def compare(folder, name, models, events):
    """The rows of a table, from the test events among the first `events`."""
    paths = [model_path(folder, *model) for model in models]
    options = {"held_out": True, "prior": "bdb", "events": (0, events), "overwrite": True}
    metrics = recochain.evaluate(paths, folder / "grid", folder / name, progress=False, **options)
    rows = [f"\n{folder / name}: {metrics['events']:,} test events"]
    rows.append("| Kind | Events | Epochs | MAE | MSE | R² | Uniform MAE | Paper: MAE, MSE, R² |")
    rows.append("|---" * 8 + "|")
    for (kind, size), path in zip(models, paths, strict=True):
        found = metrics["models"][path.stem]
        epochs = recochain.inspect(path)["card"]["training"]["epochs"]
        cells = [kind, f"{size:,}", f"{epochs:g}", f"{found['mae']:.3f} ± {found['mae_error']:.3f}"]
        cells += [f"{value:.3f}" for value in (found["mse"], found["r2"], found["flat"]["mae"])]
        rows.append(f"| {' | '.join(cells)} | {', '.join(map(str, PAPER.get(kind, '')))} |")
    return "\n".join(rows)


def main():
    given = arguments()
    folder, few, grid = given.folder, given.masked_events, given.folder / "grid"
    if not (grid / "manifest.json").exists():
        options = {"b": "grid", "seed": 1, "workers": given.workers, "resume": True}
        cee_tasks.simulate_cee(f"{grid}/", given.events, **options)
    if (found := recochain.inspect(grid)["events"]) != given.events:
        raise SystemExit(f"{grid} holds {found:,} events; choose another folder")
    sizes = sorted({few, *(size for size in given.curve if size < given.events), given.events})
    tables = {
        "table1": ([(kind, given.events) for kind in ON_ALL_EVENTS], given.events),
        "masked": ([(kind, few) for kind in (*MASKED, "gat-hit")], 4 * few),
        "curves": ([(kind, size) for kind in ("gat-hit", "set") for size in sizes], given.events),
    }
    models = dict.fromkeys(model for listed, _ in tables.values() for model in listed)
    with ProcessPoolExecutor(given.workers, get_context("spawn")) as pool:
        for job in [pool.submit(train, folder, *model, given.minutes) for model in models]:
            job.result()
        jobs = [pool.submit(compare, folder, name, *table) for name, table in tables.items()]
        print(*(job.result() for job in jobs), sep="\n")
    print("\nThe generators differ, so only orderings and ratios compare with the paper's.")


if __name__ == "__main__":
    main()
