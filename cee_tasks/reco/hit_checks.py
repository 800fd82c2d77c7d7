"""Refuses hits that would get plausible, wrong estimates from a model."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from cee_tasks.reco.hit_statistics import check_hits
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.watch import Watch
from recochain.errors import refusal
from recochain.models.card import FEWEST_TO_JUDGE, Card, spread_of
from recochain.source import SAMPLE_EVENTS
from recochain.strips.wall import Wall

_NARROWEST = 1 / 8


class HitChecks:
    def __init__(self, card: Card) -> None:
        self._card = card
        self._inputs = {name: field for name, field in card.inputs.items() if field}
        self._limits = [(n, *f.usual, _NARROWEST * f.spread) for n, f in self._inputs.items()]
        # Hits with `strip` and hits without cannot share a sample, and a loop has its own.
        self._watches: dict[tuple[int, bool], Watch] = defaultdict(Watch)

    @cached_property
    def wall(self) -> Wall:
        return Wall.model_validate(self._card.details["wall"])

    def judge(self, hits: Collection) -> None:
        self._check_units(hits)
        check_hits(hits, self._card.details["hit_statistics"], self.wall)

    def judge_call(self, events: Collection) -> None:
        """Quick for one event. Calls too small to show a slight shift are gathered."""
        count = events.n_events
        if count == 1:
            self.glance_at(events)
        else:
            self.judge(events.slice(0, min(count, SAMPLE_EVENTS)))
        watch = self._watches[len(events.columns), count == 1]
        if count < SAMPLE_EVENTS and not watch.rests_during(count):
            for event in events.batches(1) if count != 1 else [events]:
                identity = event["time"].tobytes() + event["x"].tobytes()
                watch.offer({"hits": event}, identity, self._judge_sample)

    def glance_at(self, hits: Collection) -> None:
        if len(hits["y"]) >= FEWEST_TO_JUDGE and self._has_odd_ends(hits.columns):
            self._check_units(hits)

    def _judge_sample(self, sample: Chunk) -> None:
        self.judge(sample["hits"])

    def _has_odd_ends(self, columns: dict[str, np.ndarray]) -> bool:
        """Another unit moves nearly every hit, so two of them tell whether to look at all."""
        for name, low, high, narrowest in self._limits:
            first, last = columns[name].item(0), columns[name].item(-1)
            if not (low <= first <= high and low <= last <= high):
                return True
            if name == "x" and abs(first) + abs(last) < narrowest:
                return True
        return False

    def _check_units(self, hits: Collection) -> None:
        for name, trained in self._inputs.items():
            trained.check(f"the hits' {name}", hits[name])
        # The middle half of a few events' hits may all be in the beam spot.
        is_many = len(hits) >= 10 * FEWEST_TO_JUDGE
        for name in ("x", "y") if len(hits) >= FEWEST_TO_JUDGE else ():
            width = spread_of(hits[name]) if is_many else np.ptp(hits[name])
            if width < _NARROWEST * self._inputs[name].spread:
                raise refusal(
                    f"the middle half of the hits spans {spread_of(hits[name]):.3g} in {name}, "
                    f"against {self._inputs[name].spread:.3g} cm in training",
                    "give positions in cm",
                )
