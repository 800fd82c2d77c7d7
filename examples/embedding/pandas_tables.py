"""Both estimators on DataFrames: python pandas_tables.py hits.root tracks.root"""

import sys

import awkward as ak
import uproot

from cee_tasks import CentralityEstimator
from mpd_tasks import ElectronPID

hits_file, tracks_file = sys.argv[1:]


def table(file, name):
    """A row for each hit or track, with the event's entry as the outer index."""
    events = uproot.open(file)["events"].arrays(filter_name=f"{name}_*", how="zip")
    return ak.to_dataframe(events[name])


centrality = CentralityEstimator(model="cee-uu-500")
for _, hits in table(hits_file, "ETofHit").groupby("entry"):
    print("b", centrality.predict(hits)["b"])

tracks = table(tracks_file, "Track")
tracks = tracks.assign(**ElectronPID(model="mpd-bibi-9.2").predict(tracks))
for score in tracks.query("selected")["score"]:
    print("electron", score)
