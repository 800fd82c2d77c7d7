// Writes made-up events in FairRoot's layout: generate OUTPUT EVENTS MEAN_POINTS BASKET_BYTES
#include <TClonesArray.h>
#include <TFile.h>
#include <TRandom3.h>
#include <TTree.h>

#include <cmath>
#include <string>

#include "Data.h"

int main(int, char** argv) {
  const long events = std::stol(argv[2]);
  const double meanPoints = std::stod(argv[3]);
  const int basketBytes = std::stoi(argv[4]);
  TFile file(argv[1], "RECREATE");
  TTree tree("cbmsim", "");
  TClonesArray tracks("McTrack"), points("Point");
  McHeader header;
  tree.Branch("MCTrack", &tracks, basketBytes, 99);
  tree.Branch("ETofPoint", &points, basketBytes, 99);
  tree.Branch("MCEventHeader.", &header, basketBytes, 99);
  TRandom3 random(events);
  for (long event = 0; event < events; ++event) {
    tracks.Clear();
    points.Clear();
    header.fRunId = 1;
    header.fEventId = event + 1;
    header.fB = random.Uniform(12);
    header.fIsSet = true;
    const int onWall = random.Poisson(meanPoints * (1.3 - 0.05 * header.fB));
    for (int i = 0; i < onWall * 3 / 2; ++i) {
      const double x = random.Uniform(-160, 160), y = random.Uniform(-80, 80);
      const double length = std::hypot(x, y, 300.), beta = random.Uniform(0.4, 0.9);
      const double p = 0.938 * beta / std::sqrt(1 - beta * beta);
      auto* track = static_cast<McTrack*>(tracks.ConstructedAt(i));
      track->fPdgCode = random.Rndm() < 0.7 ? 2212 : 1000010020;
      track->fPx = p * x / length, track->fPy = p * y / length, track->fPz = p * 300 / length;
      track->fStartZ = -35;
      track->fNPoints = i < onWall;
      if (i >= onWall) continue;
      auto* point = static_cast<Point*>(points.ConstructedAt(i));
      point->fTrackID = i;
      point->fEventId = event + 1;
      point->fPx = track->fPx, point->fPy = track->fPy, point->fPz = track->fPz;
      point->fX = x, point->fY = y, point->fZ = 262.5 + 2.5 * random.Integer(3);
      point->fTime = length / (beta * 29.9792458);
      point->fLength = length;
      point->fELoss = random.Exp(2e-6);
    }
    tree.Fill();
  }
  file.Write();
}
