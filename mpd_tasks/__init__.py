"""Tasks of the MPD experiment: electron identification."""

from recochain.lazy import lazy_exports

_EXPORTS = {
    "CutBasedPID": "reco.cut_based_pid",
    "ElectronPID": "reco.electron_pid",
    "FullDst": "io.dst",
    "MiniDst": "io.minidst",
    "import_onnx": "importing.from_onnx",
    "import_tmva": "importing.from_tmva",
    "simulate_mpd": "simulation.simulate",
    "train_eid": "training.eid",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
