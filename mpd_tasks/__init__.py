"""Tasks of the MPD experiment: electron identification."""

from recochain.lazy import lazy_exports

_EXPORTS = {
    "ElectronPID": "reco.electron_pid",
    "MiniDst": "io.minidst",
    "train_eid": "training.eid",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
