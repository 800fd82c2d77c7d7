"""From the particles that fly through MPD to its tracks."""

from dataclasses import replace

import numpy as np

from mpd_tasks.simulation.decays import FLIGHT
from mpd_tasks.simulation.detector import Barrel, DetectorTask, load_detector
from mpd_tasks.simulation.measurement import FEWEST_HITS, MEASURED, measure
from mpd_tasks.simulation.passage import Columns, passages, tpc_expectations
from mpd_tasks.simulation.records import filled, records
from mpd_tasks.simulation.sampling import weight_tables, weights_at
from mpd_tasks.simulation.signals import SIGNAL, leave_signals
from mpd_tasks.track_fields import DTYPES, PAPER_INPUTS
from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.errors import ConfigurationError
from recochain.generators.fields import MOMENTUM
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.task import reads, writes
from recochain.values import LARGEST_ENERGY, flags, pdg_codes, require_bounded, require_within

_TRACK = {name: DTYPES[name] for name in (*PAPER_INPUTS, "charge", "pdg", "weight", "conversion")}
_RINGS = 10
# A row is measured about as many times as its weight says. Those of Decays stay below 30.
LARGEST_WEIGHT = 100.0
# In cm and ns.
_FARTHEST_START = 1e9


class BarrelResponse(DetectorTask):
    """Measures charged particles in the TPC, the TOF and the ECal, and writes the tracks that pass
    the description's cuts.

    It adds `multiplicity` to `Event`: the real charged particles that cross five pad rows or more.
    """

    flights: str = reads("Flight", *FLIGHT)
    tracks: str = writes("Track", **_TRACK)  # type: ignore[arg-type]
    occupancy: float = parameter(1.0, "a factor on the density of other particles", ge=0, le=100)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._detector = detector = load_detector(self.geometry)
        made_with = inputs[self.flights].tags
        if made_with.get("geometry") != detector.hash:
            raise ConfigurationError(
                f"{self.flights} was made for another detector; give Decays and {self.label} "
                "the same geometry"
            )
        self._weights = weight_tables(made_with["sampling"])
        cuts = {name: list(limits) for name, limits in detector.track_cuts.items()}
        header = inputs[EVENT]
        return {
            self.tracks: replace(self.outputs()[self.tracks], tags={"track_cuts": cuts}),
            EVENT: replace(header, fields={**header.fields, "multiplicity": "int32"}),
        }

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        flights, detector = chunk[self.flights], self._detector
        self._require_sound(flights)
        event, is_real = flights.event_index, flags(self.flights, flights, "real")
        own, at_tof, at_ecal = passages(flights, detector)
        is_tracked = own["rows"] >= FEWEST_HITS
        multiplicity = np.bincount(event[is_tracked & is_real], minlength=len(chunk))

        real = np.flatnonzero(is_real & ~(np.isnan(at_tof["time"]) & np.isnan(at_ecal["time"])))
        # Angles are measured exactly, so their cut can spare the work.
        low, high = detector.track_cuts.get("eta", (-np.inf, np.inf))
        is_wanted = (flights["weight"] > 0) & (own["eta"] > low - 1e-6) & (own["eta"] < high + 1e-6)
        rows = np.flatnonzero(is_tracked & is_wanted)
        # The added fields come first, or numba warns that one record type extends another.
        keyed = {"key": chunk.row_keys(flights)} | own
        sources = [records(_taken(columns, real)) for columns in (keyed, at_tof, at_ecal)]
        signals = np.zeros(len(real), SIGNAL), np.zeros(len(real), SIGNAL)
        parts = [
            part.numbers() for part in (detector.tpc, detector.dedx, detector.tof, detector.ecal)
        ]
        leave_signals(*sources, *parts[2:], *signals)
        (tof, hits), (ecal, clusters) = (
            self._surroundings(barrel, arrivals, event, rows, real, left)
            for barrel, arrivals, left in zip(
                (detector.tof, detector.ecal), (at_tof, at_ecal), signals, strict=True
            )
        )

        own = _taken(own | {"key": chunk.row_keys(flights), "weight": flights["weight"]}, rows)
        own |= tpc_expectations(own, detector) | self._sampled(own)
        own["crowd"] = self.occupancy * multiplicity[event[rows]]
        arguments = (
            records(own),
            tof,
            ecal,
            hits,
            clusters,
            tuple(parts),
            len(detector.tpc.row_radii),
        )
        measured = filled(measure, arguments, MEASURED, 3 * len(rows))
        for name, (low, high) in detector.track_cuts.items():
            measured = measured[(measured[name] >= low) & (measured[name] <= high)]

        source = rows[measured["source"]]
        columns = {name: measured[name] for name in (*PAPER_INPUTS, "weight")}
        columns |= {name: flights[name][source] for name in ("pdg", "conversion")}
        columns["charge"] = np.sign(own["charge"][measured["source"]])
        columns = {name: columns[name].astype(kind) for name, kind in _TRACK.items()}
        chunk.count("tracks", len(source))
        chunk.count("electrons", np.count_nonzero(abs(columns["pdg"]) == 11))
        offsets = offsets_from(np.bincount(event[source], minlength=len(chunk)))
        header = chunk[EVENT].columns | {"multiplicity": multiplicity.astype(np.int32)}
        return {self.tracks: Collection(columns, offsets), EVENT: Collection(header)}

    def _require_sound(self, flights: Collection) -> None:
        pdg_codes(self.flights, flights)
        # The field turns a momentum, so that one component may grow.
        require_bounded(self.flights, flights, MOMENTUM, 2 * LARGEST_ENERGY)
        require_bounded(self.flights, flights, ("x", "y", "z", "time"), _FARTHEST_START)
        require_within(f"{self.flights}.path", flights["path"], 0, np.inf)
        require_within(f"{self.flights}.weight", flights["weight"], 0, LARGEST_WEIGHT)

    def _sampled(self, own: Columns) -> Columns:
        electron, light, heavy = (weights_at(table, own["p"]) for table in self._weights)
        is_electron = own["is_electromagnetic"]
        return {
            "light": np.where(is_electron, electron, light),
            "least": np.where(is_electron, 1.0, light / heavy),
        }

    def _surroundings(
        self,
        barrel: Barrel,
        arrivals: Columns,
        event: np.ndarray,
        rows: np.ndarray,
        real: np.ndarray,
        signals: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The arrivals of `rows` with the signals in their rings, and the signals by ring."""
        width, points_at = 2 * barrel.half_length / _RINGS, ~np.isnan(arrivals["length"])
        along = np.where(points_at, arrivals["z"] + barrel.half_length, 0) // width
        ring = np.where(points_at, event * _RINGS + along.astype(int).clip(0, _RINGS - 1), -1)
        is_left = ~np.isnan(signals["time"])
        order = np.argsort(ring[real[is_left]], kind="stable")
        rings = ring[real[is_left]][order]
        first, last = (np.searchsorted(rings, ring[rows], side) for side in ("left", "right"))
        each = self.occupancy * (1 + barrel.unseen_signals) / (2 * np.pi * barrel.radius * width)
        around = {"first": first, "neighbours": last - first, "density": each * (last - first)}
        return records(around | _taken(arrivals, rows)), signals[is_left][order]


def _taken(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}
