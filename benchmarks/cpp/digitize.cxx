// Digitizer and HitBuilder as a ROOT event loop: digitize INPUT OUTPUT WALL default|tuned
// WALL holds the numbers that the Python tasks use. Prints the seconds from file to file.
#include <TClonesArray.h>
#include <TFile.h>
#include <TRandom3.h>
#include <TTree.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <vector>

#include "Data.h"

struct Module {
  double x, y, z;
  int strips, first;
};

struct Wall {
  double length, pitch, speed, resolution, efficiency, noisePerEvent, window;
  std::vector<double> clusterCdf, delay, stripX, stripY;
  std::vector<Module> modules;

  explicit Wall(const char* path) {
    std::ifstream in(path);
    in >> length >> pitch >> speed >> resolution >> efficiency >> noisePerEvent >> window;
    size_t n;
    for (auto* table : {&clusterCdf, &delay, &stripX, &stripY}) {
      in >> n;
      table->resize(n);
      for (double& value : *table) in >> value;
    }
    in >> n;
    modules.resize(n);
    for (Module& m : modules) in >> m.x >> m.y >> m.z >> m.strips >> m.first;
  }

  const Module* Locate(const Point& p) const {
    const Module* best = nullptr;
    double nearest = 30;
    for (const Module& m : modules) {
      const double dx = std::abs(p.fX - m.x);
      if (dx > length / 2 || std::abs(p.fY - m.y) >= m.strips * pitch / 2) continue;
      const double distance = std::abs(p.fZ - m.z) + 1e-4 * dx;
      if (distance < nearest) nearest = distance, best = &m;
    }
    return best;
  }
};

class Digitizer {
 public:
  explicit Digitizer(const Wall& w)
      : wall(w), slot(w.delay.size(), -1), crossings(w.modules.size()) {}

  void Exec(const TClonesArray& points, TClonesArray& digis) {
    digis.Clear();
    fired.clear();
    auto at = [&](int i) { return static_cast<const Point*>(points.UncheckedAt(i)); };
    for (int i = 0, n = points.GetEntriesFast(); i < n; ++i) {
      const Point* p = at(i);
      const Module* module = wall.Locate(*p);
      if (!module) continue;
      auto& seen = crossings[module - wall.modules.data()];
      auto same = std::find_if(seen.begin(), seen.end(), [&](int j) {
        return at(j)->fTrackID == p->fTrackID && std::abs(at(j)->fTime - p->fTime) < 1;
      });
      if (same == seen.end()) seen.push_back(i);
      else if (p->fTime < at(*same)->fTime) *same = i;
    }
    for (size_t m = 0; m < crossings.size(); ++m) {
      for (int i : crossings[m]) Cross(wall.modules[m], *at(i), i, digis);
      crossings[m].clear();
    }
    for (int n = random.Poisson(wall.noisePerEvent); n > 0; --n)
      Fire(random.Integer(wall.stripX.size()), (random.Rndm() - 0.5) * wall.length,
           random.Uniform(wall.window), -1, digis);
    for (int channel : fired) slot[channel] = -1;
  }

 private:
  void Cross(const Module& m, const Point& p, int index, TClonesArray& digis) {
    if (random.Rndm() >= wall.efficiency) return;
    const double u = random.Rndm(), row = (p.fY - m.y) / wall.pitch + m.strips / 2.;
    int size = 1;
    while (size < int(wall.clusterCdf.size()) && u >= wall.clusterCdf[size - 1]) ++size;
    const int low = std::floor(row - size / 2. + 0.5);
    for (int r = std::max(low, 0); r < std::min(low + size, m.strips); ++r)
      Fire(m.first + r, p.fX - m.x, p.fTime, index, digis);
  }

  void Fire(int strip, double along, double time, int point, TClonesArray& digis) {
    for (int end = 0; end < 2; ++end) {
      const int channel = 2 * strip + end;
      const double path = wall.length / 2 + (end ? -along : along);
      const float t =
          time + path / wall.speed + wall.delay[channel] + random.Gaus(0, wall.resolution);
      const bool isNew = slot[channel] < 0;
      if (isNew) slot[channel] = fired.size(), fired.push_back(channel);
      auto* digi = static_cast<Digi*>(digis.ConstructedAt(slot[channel]));
      if (isNew || t < digi->fTime) digi->fChannel = channel, digi->fTime = t, digi->fPoint = point;
    }
  }

  const Wall& wall;
  TRandom3 random{1};
  std::vector<int> slot, fired;
  std::vector<std::vector<int>> crossings;
};

class HitBuilder {
 public:
  explicit HitBuilder(const Wall& w) : wall(w), time(w.delay.size(), NAN) {}

  void Exec(const TClonesArray& digis, TClonesArray& hits) {
    hits.Clear();
    auto at = [&](int i) { return static_cast<const Digi*>(digis.UncheckedAt(i)); };
    const int n = digis.GetEntriesFast();
    for (int i = 0, made = 0; i < n; ++i) {
      const int channel = at(i)->fChannel, strip = channel / 2;
      time[channel] = at(i)->fTime - wall.delay[channel];
      if (std::isnan(time[channel ^ 1])) continue;
      const double left = time[2 * strip], right = time[2 * strip + 1];
      auto* hit = static_cast<Hit*>(hits.ConstructedAt(made++));
      hit->fStrip = strip;
      hit->fTime = (left + right - wall.length / wall.speed) / 2;
      hit->fX = wall.stripX[strip] + wall.speed * (left - right) / 2;
      hit->fY = wall.stripY[strip];
    }
    for (int i = 0; i < n; ++i) time[at(i)->fChannel] = NAN;
  }

 private:
  const Wall& wall;
  std::vector<double> time;
};

int main(int, char** argv) {
  const bool tuned = std::string(argv[4]) == "tuned";
  if (tuned) Digi::Class()->IgnoreTObjectStreamer(), Hit::Class()->IgnoreTObjectStreamer();
  const Wall wall(argv[3]);
  TClonesArray digis("Digi"), hits("Hit");
  const auto start = std::chrono::steady_clock::now();

  TFile input(argv[1]);
  auto* in = input.Get<TTree>("cbmsim");
  TClonesArray* points = nullptr;
  McHeader* header = nullptr;
  in->SetBranchAddress("ETofPoint", &points);
  in->SetBranchAddress("MCEventHeader.", &header);
  if (tuned) {
    in->SetBranchStatus("*", false);
    for (const char* leaf : {"fX", "fY", "fZ", "fTime", "fTrackID"})
      in->SetBranchStatus((std::string("ETofPoint.") + leaf).c_str(), true);
    for (const char* leaf : {"fRunId", "fEventId", "fB", "fIsSet"})
      in->SetBranchStatus((std::string("MCEventHeader.") + leaf).c_str(), true);
  }

  TFile output(argv[2], "RECREATE");
  if (tuned) output.SetCompressionSettings(501);  // zstd, level 1
  auto* out = new TTree("events", "");
  UInt_t run, number;
  Float_t b;
  out->Branch("run", &run);
  out->Branch("number", &number);
  out->Branch("b", &b);
  const int basketBytes = tuned ? 512000 : 32000;
  out->Branch("ETofDigi", &digis, basketBytes, 99);
  out->Branch("ETofHit", &hits, basketBytes, 99);

  Digitizer digitizer(wall);
  HitBuilder builder(wall);
  for (long entry = 0, entries = in->GetEntries(); entry < entries; ++entry) {
    in->GetEntry(entry);
    run = header->fRunId, number = header->fEventId, b = header->fIsSet ? header->fB : NAN;
    digitizer.Exec(*points, digis);
    builder.Exec(digis, hits);
    out->Fill();
  }
  output.Write();
  output.Close();
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
