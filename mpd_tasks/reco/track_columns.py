"""What the columns of a table of tracks mean. A model's card keeps this."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

Columns = Mapping[str, np.ndarray]
Limits = tuple[float | None, float | None]

# Spellings of the measurements that cuts, scale checks and variations act on, best first.
_ROLES = {
    "dedx": (r"(?=.*tpc).*dedx.*", r"(?!.*its).*dedx.*", r".*tpcsignal"),
    "beta_tof": (r"(?=.*tof).*beta.*", r"(?!.*(ecal|emc)).*beta"),
    "beta_ecal": (r"(?=.*(ecal|emc)).*beta.*",),
    "e_over_p": (r".*eoverp.*", r"(ecal|emc|emcal)?(eop|ep|ebyp)"),
}


class TrackColumns(BaseModel):
    """`missing` has the numbers that stand for no measurement, `cuts` the closed range that a
    track must lie in, and `roles` the columns that hold dedx, beta_tof, beta_ecal and e_over_p.
    An imported model need not take the `momentum`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    momentum: str = "p"
    label: str | None = None
    weight: str | None = None
    event: str | None = None
    missing: dict[str, list[float]] = {}
    cuts: dict[str, Limits] = {}
    roles: dict[str, str] = {}

    def cleaned(self, columns: Columns) -> dict[str, np.ndarray]:
        """With NaN in place of the marks."""
        found = dict(columns)
        for name in self.missing.keys() & found.keys():
            for mark in self.missing[name]:
                marked = found[name].astype(np.float32, copy=False) == mark
                found[name] = np.where(marked, np.float32(np.nan), found[name])
        return found

    def passing(self, cleaned: Columns) -> np.ndarray:
        """For float32 columns. A missing value fails."""
        shape = len(self.cuts), len(next(iter(cleaned.values())))
        return self.passing_rows(np.array([cleaned[name] for name in self.cuts]).reshape(shape))

    def passing_rows(self, table: np.ndarray) -> np.ndarray:
        """`table` has a row for each cut."""
        low, high = self._limits
        return np.logical_and.reduce((table >= low) & (table <= high))

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        ends = np.array(list(self.cuts.values()), np.float32).reshape(-1, 2, 1)
        low, high = ends.swapaxes(0, 1)
        # An open end is None, which has become NaN.
        return np.fmax(low, -np.inf), np.fmin(high, np.inf)

    def changed(self, **changes: Any) -> "TrackColumns":
        return TrackColumns(**(self.model_dump() | changes))

    def within(self, names: Collection[str]) -> "TrackColumns":
        """For these columns alone. A cut on another was made upstream."""
        cuts = {name: ends for name, ends in self.cuts.items() if name in names}
        return self.changed(cuts=cuts, roles={r: n for r, n in self.roles.items() if n in names})

    def of_roles(self, roles: Iterable[str]) -> list[str]:
        return [self.roles[role] for role in roles if role in self.roles]

    def stated_cuts(self) -> str:
        ranges = [
            ("" if low is None else f"{low:g} <= ")
            + name
            + ("" if high is None else f" <= {high:g}")
            for name, (low, high) in self.cuts.items()
        ]
        return ", ".join(ranges) or "none"


def roles_among(names: Iterable[str]) -> dict[str, str]:
    plain = {name: re.sub(r"[^a-z0-9]", "", name.lower()) for name in names}
    measured = {n: text for n, text in plain.items() if not re.search("sig(?!nal)|err|clu", text)}
    roles = {}
    for role, spellings in _ROLES.items():
        found = [
            n for each in spellings for n, text in measured.items() if re.fullmatch(each, text)
        ]
        if found:
            roles[role] = role if role in found else found[0]
    return roles
