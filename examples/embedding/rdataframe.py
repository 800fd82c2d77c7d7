"""Both estimators on the columns of an RDataFrame: python rdataframe.py hits.root tracks.root"""

import sys

import ROOT

from cee_tasks import CentralityEstimator
from mpd_tasks import ElectronPID

hits_file, tracks_file = sys.argv[1:]

# Any Filter or Define goes before AsNumpy, which gives an RVec for each event.
names = {"time": "ETofHit_time", "x": "ETofHit_x", "y": "ETofHit_y"}
hits = ROOT.RDataFrame("events", hits_file).AsNumpy(list(names.values()))
for b in CentralityEstimator(model="cee-uu-500").predict(hits, names=names)["b"]:
    print("b", b)

pid = ElectronPID(model="mpd-bibi-9.2")
names = {name: f"Track_{name}" for name in pid.loaded.inputs}
tracks = ROOT.RDataFrame("events", tracks_file).AsNumpy(list(names.values()))
found = pid.predict(tracks, names=names)
for scores, selected in zip(found["score"], found["selected"], strict=True):
    for score in scores[selected]:
        print("electron", score)
