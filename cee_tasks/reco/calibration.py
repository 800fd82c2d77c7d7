"""Channel delays. They belong to a named calibration, and never to a run's seed."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recochain import random
from recochain.errors import InputError, listing
from recochain.io.fairpar import Container, read_parameters
from recochain.strips.wall import Wall

NONE = "none"
SIMULATED = "simulated"
_LARGEST_SIMULATED_DELAY = 5.0
# A parameter file's names for the Digitizer's parameters.
_RESPONSE = {
    "TimeResolution": "time_resolution",
    "Efficiency": "efficiency",
    "NoiseRate": "noise_rate",
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """`identity` is a built-in name, or a hash of a file's delays and signal speed."""

    identity: str
    delays: np.ndarray
    signal_speed: float
    response: dict[str, Any] = field(default_factory=dict)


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


def _from_file(path: str, wall: Wall) -> Calibration:
    values = _etof_container(path)

    def numbers(name: str, count: int | None = None) -> list[float]:
        found = values.get(name.lower(), [])
        if isinstance(found, str) or not np.isfinite(found).all():
            raise InputError(f"{name} in {path} must be finite numbers")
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
    identity = hashlib.sha256(np.append(delays, speed).astype("<f8").tobytes()).hexdigest()[:16]
    return Calibration(identity, delays, speed, response)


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
