"""Simulates a few Bi+Bi events and identifies their electrons. Writes sim.root and eid.root."""

from pathlib import Path

from mpd_tasks import ElectronPID, simulate_mpd
from recochain import Chain

COLLISIONS = Path(__file__).parent / "data" / "bibi_urqmd.root"

simulate_mpd("sim.root", inputs=COLLISIONS, seed=1)

chain = Chain([ElectronPID(model="mpd-bibi-9.2", purity=0.99)], keep=["Track", "Electron"])
print(chain.run("sim.root", "eid.root"))
