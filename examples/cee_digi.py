"""eTOF points to digis and hits. Writes digi.root."""

from pathlib import Path

from cee_tasks import Digitizer, HitBuilder
from recochain import Chain

DATA = Path(__file__).parent / "data"

chain = Chain([Digitizer(), HitBuilder()])
print(chain.run(DATA / "a_split.root", "digi.root"))
