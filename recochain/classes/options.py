"""What the user can say about the input, the collisions and the classes."""

from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from recochain.parameters import Parameters, parameter


class ClassOptions(Parameters):
    histogram: str | None = parameter(None, "name of a one-dimensional histogram")
    observable: str | None = parameter(None, "a leaf, Collection.field, or a collection to count")
    events: tuple[int | None, int | None] | None = parameter(None, "half-open range of a tree")
    drop_empty: bool = parameter(False, "leave out a tree's events that had no collision")
    falling: bool = parameter(False, "central events have low values, as in spectator energy")
    continuous: bool = parameter(False, "the observable is no count, although its bins suit one")

    method: Literal["slice", "glauber", "gamma"] = parameter("slice", "how the classes are found")
    edges: tuple[float, ...] = parameter(tuple(range(0, 101, 10)), "class edges in percent")
    fit_range: tuple[float | None, float | None] = parameter((None, None), "values to fit")
    efficiency: float | None = parameter(None, "recorded share of the cross-section", gt=0, le=1)
    anchor: tuple[float, float] | None = parameter(None, "a value, and its known percentile")

    system: str | None = parameter(None, "projectile and target, such as Au+Au or Xe124+Cs133")
    sqrt_snn: float | None = parameter(None, "energy of a nucleon pair, in GeV", gt=0)
    beam_energy: float | None = parameter(None, "kinetic, in GeV per nucleon; fixed target", gt=0)
    sigma_nn: float | None = parameter(None, "nucleon-nucleon cross-section in mb", ge=1, le=200)
    cross_section: float | None = parameter(None, "of the nuclei, in barn", gt=0)
    geometry: Path | None = parameter(None, "TOML file that replaces centrality_classes.toml")
    seed: int = parameter(0, "of the Glauber events", ge=0)

    check_inputs: bool = parameter(True, "refuse an unfit observable or a fit that misses")
    overwrite: bool = parameter(False, "replace an existing report")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        edges, (low, high) = self.edges, self.fit_range
        has_energy = any((self.sqrt_snn, self.beam_energy, self.sigma_nn))
        wrong = {
            "give either --histogram NAME, or --observable NAME for a tree": (
                (self.histogram is None) == (self.observable is None)
            ),
            "--events and --drop-empty apply to a tree; leave them out with --histogram": (
                self.histogram and (self.events or self.drop_empty)
            ),
            "--edges must be two or more rising percentages from 0 to 100, such as 0,5,10,20": (
                len(edges) < 2 or any(not 0 <= a < b <= 100 for a, b in pairwise(edges))
            ),
            "--fit-range must rise; write it as LOW:HIGH": (
                low is not None and high is not None and low >= high
            ),
            "give either --efficiency or --anchor": self.efficiency and self.anchor,
            "the anchor's percentile must be above 0 and at most 100": (
                self.anchor and not 0 < self.anchor[1] <= 100
            ),
            "the Glauber fit needs the nuclei; give --system, such as Au+Au, and --sqrt-snn": (
                self.method == "glauber" and not self.system
            ),
            "give either --sqrt-snn or --beam-energy": self.sqrt_snn and self.beam_energy,
            "--system needs an energy; give --sqrt-snn, --beam-energy or --sigma-nn": (
                self.system and not has_energy
            ),
            "an energy or --sigma-nn has no effect without the nuclei; give --system": (
                has_energy and not self.system
            ),
            "no nuclei have such a --cross-section; give it in barn (100 fm2, 1000 mb)": (
                self.cross_section and self.cross_section > 20
            ),
        }
        for message, found in wrong.items():
            if found:
                raise ValueError(message)
        return self
