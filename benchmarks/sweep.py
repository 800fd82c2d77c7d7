"""Times each feature through each interface, on a small and a large input, beside its peers.

It prints Markdown. ROOT's tools must be on PATH; `make sweep` sees to that. The row of the full
DST needs RECOCHAIN_TEST_DATA, until its input is made.
"""

import argparse
import os
import re
import shutil
import sys
import time
import traceback
import warnings
from pathlib import Path


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/sweep"), help="keeps the inputs")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regex on 'Table/row'")
    parser.add_argument("--patience", type=float, default=0.2, help="seconds of tries for a figure")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--inputs-only", action="store_true", help="make them, and time nothing")
    return parser.parse_args()


def main():
    args = arguments()
    if not shutil.which("root-config"):
        sys.exit("root-config is not on PATH; use `make sweep`")
    # Before the imports, as libraries size their thread pools by the cores that they see.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if not args.cpu_time:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    from speed import commands, models, readers, table, tasks
    from speed.inputs import SIZES, SMALL, Inputs
    from speed.timing import Timer

    warnings.simplefilter("ignore")  # of models that are hardly trained
    inputs, timer = Inputs(args.folder), Timer(args.patience, args.cpu_time)
    started, failed = time.perf_counter(), []
    print(table.preamble(timer))
    for part in readers, tasks, models, commands:
        rows = {
            name: make
            for name, make in part.rows(inputs).items()
            if re.search(args.only, f"{part.TITLE}/{name.replace('`', '')}", re.IGNORECASE)
        }
        if rows and not args.inputs_only:
            print(table.heading(part.TITLE, part.NOTE))
        for name, make in rows.items():
            try:
                cases = [make(size) for size in SIZES]
                if not args.inputs_only:
                    results = [timer.case(cases[size], warm_up=size == SMALL) for size in SIZES]
                    print(table.line(name, cases, results), flush=True)
            except Exception:  # the other rows are still worth having
                traceback.print_exc()
                failed.append(name)
    shutil.rmtree(inputs.scratch)
    print(f"\nThe sweep took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"These rows failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
