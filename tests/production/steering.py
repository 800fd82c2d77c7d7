"""A user's script, with tasks of its own and a module beside it. Files in the working folder
make it misbehave at an entry: `fail-120`, `hang-120` or `die-120`."""

import os
import signal
import time
from pathlib import Path

import hist
import numpy as np
from beside import FEWEST_HITS

from cee_tasks import Digitizer, HitBuilder
from recochain import Accumulator, Chain, Filter, Task, reads


class Unusual(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


class Witness(Task):
    def exec(self, chunk):
        entry = chunk["Event"]["entry"][0]
        Path(f"seen-{entry}").write_text(str(os.getpid()))
        if Path(f"fail-{entry}").exists():
            raise ZeroDivisionError("no hits")
        if Path(f"odd-{entry}").exists():
            raise Unusual(1, 2)
        if Path(f"die-{entry}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        while Path(f"hang-{entry}").exists():
            time.sleep(0.02)

    def finish(self):
        Path(f"finished-{os.getpid()}").touch()


class Busy(Filter):
    hits: str = reads("ETofHit", "strip")

    def exec(self, chunk):
        return chunk[self.hits].counts >= FEWEST_HITS


class Spectra(Accumulator):
    hits: str = reads("ETofHit", "strip", "time")

    def exec(self, chunk):
        hits = chunk[self.hits]
        times = hist.Hist.new.Log(20, 3.3, 170, name="t").Double().fill(hits["time"])
        return {"time": times, "strips": np.bincount(hits["strip"], minlength=672)}


class Busiest(Accumulator):
    hits: str = reads("ETofHit", "strip")
    how_many: int = 3

    def exec(self, chunk):
        return self.merge([], chunk[self.hits].counts.tolist())

    def merge(self, earlier, later):
        return sorted(earlier + later)[-self.how_many :]


chain = Chain([Witness(), Digitizer(), HitBuilder(), Busy(), Spectra(), Busiest()], seed=7)
