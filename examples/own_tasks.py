"""One task of each kind. Run it with Python, or as `recochain run own_tasks.py INPUT -o OUT`."""

from pathlib import Path

import numpy as np

from cee_tasks import Digitizer, HitBuilder, PhaseSpaceBinner
from recochain import Accumulator, Chain, EventTask, Filter, Task, parameter, reads, writes


class EnoughHits(Filter):
    hits: str = reads("ETofHit", "strip")
    fewest: int = parameter(20, "hits that an event must have", ge=0)

    def exec(self, chunk):
        return chunk[self.hits].counts >= self.fewest


class FirstHit(EventTask):
    hits: str = reads("ETofHit", "time", "strip")
    first: str = writes("FirstHit", per_event=True, time="float32", strip="int16")

    def exec(self, event):
        hits = event[self.hits]
        index = hits["time"].argmin()
        return {self.first: {"time": hits["time"][index], "strip": hits["strip"][index]}}


class Radius(Task):
    hits: str = reads("ETofHit", "x", "y")
    polar: str = writes("HitPolar", r="float32")

    def exec(self, chunk):
        hits = chunk[self.hits]
        return {self.polar: hits.with_columns({"r": np.hypot(hits["x"], hits["y"])})}


class Occupancy(Accumulator):
    hits: str = reads("ETofHit", "strip")

    def exec(self, chunk):
        return np.bincount(chunk[self.hits]["strip"], minlength=672)


chain = Chain([Digitizer(), HitBuilder(), EnoughHits(), FirstHit(), Radius(), Occupancy()], seed=7)
chain.add_task(PhaseSpaceBinner(beam_energy=0.5, acceptance="forward"))

if __name__ == "__main__":
    summary = chain.run(Path(__file__).parent / "data" / "uu_urqmd.root", "own.root")
    print(summary)
    print("Busiest strip:", summary.results["Occupancy"].argmax())
