"""Channel delays and dead channels. They belong to a named calibration, never to a run's seed."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from recochain import random
from recochain.collection import Collection
from recochain.errors import InputError, listing
from recochain.io.fairpar import Container, format_container, read_parameters
from recochain.schema import Schema
from recochain.strips.wall import Wall

NONE = "none"
SIMULATED = "simulated"
# The origins of digis that do not name a calibration: another program, or a copy of ours.
FOREIGN, UNKNOWN = "foreign", "unknown"
_FORMAT = 1
_LARGEST_SIMULATED_DELAY = 5.0
# A parameter file's names for the Digitizer's parameters.
_RESPONSE = {
    "TimeResolution": "time_resolution",
    "Efficiency": "efficiency",
    "NoiseRate": "noise_rate",
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """`identity` is a built-in name, or a hash of a file's delays, signal speed and dead
    channels. `fitted_on` is the origin of the digis in which the delays were found, if they were.
    """

    identity: str
    delays: np.ndarray
    signal_speed: float
    response: dict[str, Any] = field(default_factory=dict)
    dead_channels: tuple[int, ...] = ()
    fitted_on: str | None = None

    @property
    def dead_strips(self) -> float:
        """The share of strips with a dead end."""
        return len({channel // 2 for channel in self.dead_channels}) / (len(self.delays) // 2)

    def live_digis(self, digis: Collection) -> Collection:
        if not self.dead_channels:
            return digis
        return digis.where(np.isin(digis["channel"], self.dead_channels, invert=True))


def origin_of(digis: Schema) -> str:
    """The identity of the calibration that made the digis, or why it has none."""
    return digis.tags.get("calibration", UNKNOWN if "skimmed" in digis.tags else FOREIGN)


def is_simulated(name: str) -> bool:
    return name.partition(":")[0].lower() == SIMULATED


def load_calibration(name: str | os.PathLike[str], wall: Wall) -> Calibration:
    """`none`; `simulated` or `simulated:LABEL`, fixed draws from U(0, 5) ns; or a FairRoot
    ASCII parameter file."""
    name, speed = os.fspath(name), wall.strip.signal_speed
    if name.lower() == NONE:
        return Calibration(NONE, np.zeros(wall.n_channels), speed)
    if is_simulated(name):
        identity = SIMULATED + name[len(SIMULATED) :]
        draws = random.to_uniform(random.keys(np.arange(wall.n_channels), identity))
        return Calibration(identity, _LARGEST_SIMULATED_DELAY * draws, speed)
    return _from_file(name, wall)


def format_calibration(wall: Wall, delays: np.ndarray, dead: np.ndarray, fitted_on: str) -> str:
    """The parameter file of a fitted calibration. `dead` is a mask over the channels."""
    return format_container(
        "CeeETofCalibrationPar",
        {
            "RecochainFormat": [_FORMAT],
            "GeometryHash": wall.hash,
            # A label may hold anything, such as the sign of a comment.
            "FittedOn": quote(fitted_on, safe=":"),
            "SignalVelocity": [wall.strip.signal_speed],
            "DeadChannels": np.flatnonzero(dead).tolist(),
            "ChannelDelay": delays.round(4).tolist(),
        },
    )


def _from_file(path: str, wall: Wall) -> Calibration:
    values = _etof_container(path)
    if values.get("recochainformat", [_FORMAT]) != [_FORMAT]:
        raise InputError(f"{path} has a format other than {_FORMAT}; upgrade recochain")
    if values.get("geometryhash", wall.hash) != wall.hash:
        raise InputError(
            f"{path} is for the geometry {values['geometryhash']}, but this one is {wall.hash}; "
            "give the matching file with --geometry, or calibrate again"
        )

    def numbers(name: str, count: int | None = None) -> list[float]:
        found = values.get(name.lower(), [])
        if isinstance(found, str) or not np.isfinite(found).all():
            raise InputError(f"{name} in {path} must be finite numbers; correct it")
        if name.lower() in values and count not in (None, len(found)):
            raise InputError(
                f"{name} in {path} has {len(found)} values where the geometry needs {count}; "
                "use the geometry and the calibration of one wall"
            )
        return found

    geometry = {"StripPitch": wall.strip.pitch, "StripLength": wall.strip.length}
    grid = {"NRows": wall.rows, "NColumns": wall.n_strips // wall.rows} if wall.rows else {}
    for name, expected in (geometry | grid).items():
        for found in numbers(name, 1):
            if not np.isclose(found, expected):
                raise InputError(
                    f"{name} is {found} in {path} but {expected} in the geometry; "
                    "give the matching file with --geometry"
                )
    delays = np.array(numbers("ChannelDelay", wall.n_channels), float)
    speed = float((numbers("SignalVelocity", 1) or [wall.strip.signal_speed])[0])
    if not 1 < speed <= 30:
        raise InputError(f"SignalVelocity in {path} is {speed}; give it in cm/ns")
    response: dict[str, Any] = {
        ours: value for theirs, ours in _RESPONSE.items() for value in numbers(theirs, 1)
    }
    if sizes := numbers("ClusterSizeProb"):
        response["cluster_sizes"] = tuple(sizes)
    dead = sorted(set(numbers("DeadChannels")))
    if not np.isin(dead, np.arange(wall.n_channels)).all():
        raise InputError(
            f"DeadChannels in {path} must be channels from 0 to {wall.n_channels - 1}; "
            "number them 2 x strip + end"
        )
    content = np.concatenate([delays, [speed], dead]).astype("<f8")
    identity = hashlib.sha256(content.tobytes()).hexdigest()[:16]
    fitted_on = unquote(str(values["fittedon"])) if "fittedon" in values else None
    return Calibration(identity, delays, speed, response, tuple(map(int, dead)), fitted_on)


def _etof_container(path: str) -> Container:
    containers = {
        title: {name.lower(): value for name, value in values.items()}
        for title, values in read_parameters(path).items()
    }
    titles = [title for title, values in containers.items() if "channeldelay" in values]
    if len(titles) > 1:
        titles = [title for title in titles if "etof" in title.lower()]
    if len(titles) != 1:
        raise InputError(
            f"{path} needs exactly one eTOF container with ChannelDelay; "
            f"its containers are: {listing(containers)}"
        )
    return containers[titles[0]]
