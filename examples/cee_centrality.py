"""Trains a centrality model and reconstructs with it. Writes b.onnx and reco.root."""

from pathlib import Path

from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, train_centrality
from recochain import Chain

EVENTS = Path(__file__).parent / "data" / "uu_urqmd.root"

card = train_centrality(EVENTS, "b.onnx", prior="flat")
print(f"MAE on the test events: {card.metrics['test']['mae']:.2f} fm")

chain = Chain([Digitizer(), HitBuilder(), CentralityEstimator(model="b.onnx")])
print(chain.run(EVENTS, "reco.root", workers=2))
