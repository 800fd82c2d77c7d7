"""Both estimators on the batches of an uproot loop: python uproot_loop.py hits.root tracks.root"""

import sys

import awkward as ak
import uproot

from cee_tasks import CentralityEstimator
from mpd_tasks import ElectronPID

hits_file, tracks_file = sys.argv[1:]

centrality = CentralityEstimator(model="cee-uu-500")
names = {"time": "ETofHit_time", "x": "ETofHit_x", "y": "ETofHit_y"}
for batch in uproot.iterate({hits_file: "events"}, names.values(), step_size=500):
    for b in centrality.predict(batch, names=names)["b"]:
        print("b", b)

pid = ElectronPID(model="mpd-bibi-9.2")
for batch in uproot.iterate({tracks_file: "events"}, filter_name="Track_*", how="zip"):
    found = pid.predict(batch.Track)  # a list for each event, like the tracks
    for score in ak.flatten(found["score"][found["selected"]]):
        print("electron", score)
