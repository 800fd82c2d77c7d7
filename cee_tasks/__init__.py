"""Tasks of the CEE experiment: from eTOF points to the impact parameter."""

from recochain.lazy import lazy_exports

_EXPORTS = {
    "CentralityEstimator": "reco.centrality",
    "Digitizer": "reco.digitizer",
    "HitBuilder": "reco.hit_builder",
    "PhaseSpaceBinner": "reco.phase_space",
    "StripArrayBuilder": "reco.strip_array",
    "Transport": "simulation.transport",
    "calibrate_cee": "calibration.calibrate",
    "load_calibration": "reco.calibration",
    "load_wall": "reco.wall",
    "simulate_cee": "simulation.simulate",
    "train_centrality": "training.centrality",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
