"""The chains that `recochain run` knows by name."""

from mpd_tasks.reco.electron_pid import ElectronPID
from recochain.chain import Chain


def eid() -> Chain:
    return Chain([ElectronPID()], keep=["Track", "Electron"])
