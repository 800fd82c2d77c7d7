"""Trains an electron classifier and applies it. Writes e.onnx and eid.root."""

from pathlib import Path

from mpd_tasks import ElectronPID, train_eid
from recochain import Chain

TRACKS = Path(__file__).parent / "data" / "sample_1.MiniDst.root"

card = train_eid(TRACKS, "e.onnx")
print(f"AUC on the test tracks: {card.metrics['test']['auc']:.4f}")

chain = Chain([ElectronPID(model="e.onnx")], keep=["Track", "Electron"])
print(chain.run(TRACKS, "eid.root"))
