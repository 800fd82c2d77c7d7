"""Both estimators in a PyROOT event loop: python pyroot_loop.py hits.root tracks.root"""

import sys

import ROOT

from cee_tasks import CentralityEstimator
from mpd_tasks import ElectronPID

hits_file, tracks_file = sys.argv[1:]

centrality = CentralityEstimator(model="cee-uu-500")
with ROOT.TFile.Open(hits_file) as file:
    for event in file["events"]:
        hits = {"time": event.ETofHit_time, "x": event.ETofHit_x, "y": event.ETofHit_y}
        print("b", centrality.predict(hits)["b"])

pid = ElectronPID(model="mpd-bibi-9.2")
with ROOT.TFile.Open(tracks_file) as file:
    for event in file["events"]:
        found = pid.predict({name: getattr(event, f"Track_{name}") for name in pid.loaded.inputs})
        for score in found["score"][found["selected"]]:
            print("electron", score)
