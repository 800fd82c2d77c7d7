"""The tables of geometry/centrality_classes.toml."""

import os
import re
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from recochain.classes.findings import Findings
from recochain.descriptions import Description, bundled, load_description
from recochain.errors import ConfigurationError


class Density(Description):
    radius: float = Field(gt=0, le=20)
    diffuseness: float = Field(gt=0, le=2)
    beta2: float = Field(default=0.0, ge=-1, le=1)
    beta4: float = Field(default=0.0, ge=-1, le=1)


class NucleonNucleon(Description):
    sqrt_snn: list[PositiveFloat] = Field(min_length=1)
    millibarn: list[PositiveFloat]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.sqrt_snn) != len(self.millibarn) or (np.diff(self.sqrt_snn) <= 0).any():
            raise ValueError("give one cross-section for each energy, with rising energies")
        return self

    def at(self, sqrt_snn: float) -> float:
        first, last = self.sqrt_snn[0], self.sqrt_snn[-1]
        if not 0.95 * first <= sqrt_snn <= 1.1 * last:
            raise ConfigurationError(
                f"the nucleon-nucleon cross-section is listed for {first:g} to {last:g} GeV, not "
                f"for sqrt(sNN) = {sqrt_snn:.4g} GeV; check the energy, or give --sigma-nn"
            )
        return float(np.interp(np.log(sqrt_snn), np.log(self.sqrt_snn), self.millibarn))


class NotMonotonic(Description):
    pattern: re.Pattern[str]
    reason: str
    remedy: str


class Tables(Description):
    nuclei: dict[str, Density]
    nucleon_nucleon: NucleonNucleon
    not_monotonic: tuple[NotMonotonic, ...] = ()

    def check_name(self, name: str, findings: Findings) -> None:
        for known in self.not_monotonic:
            if known.pattern.search(name):
                findings.refuse(f"{name} is not monotonic in b: {known.reason}", known.remedy)


def load_tables(path: str | os.PathLike[str] | None = None) -> Tables:
    return load_description(Tables, path or bundled("centrality_classes.toml"))
