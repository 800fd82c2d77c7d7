// Writes the same ten events in three layouts: root -l -b -q write_layouts.C+
#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <TFile.h>
#include <TTree.h>
#include <vector>

struct Position { double fX, fY, fZ; };
struct Point : Position { double fTime; int fTrackID; std::vector<int> fLinks; };
struct Header { double fB; unsigned fRunId, fEventId; bool fIsSet; };
#pragma link C++ class Position+;
#pragma link C++ class Point+;
#pragma link C++ class Header+;
#pragma link C++ class std::vector<Point>+;

void fill(int event, std::vector<Point>& points, Header& header) {
  points.clear();
  for (int i = 0; i < event % 4; ++i) points.push_back({{10. * event, 5. * i, 265}, 12. + i, i, {i}});
  header = {0.5 * event, 7, unsigned(event + 1), true};
}

void write_layouts() {
  std::vector<Point> points;
  Header header;
  {
    TFile file("vector.root", "RECREATE");
    TTree split("split", ""), leaves("leaves", "");
    split.Branch("ETofPoint", &points, 32000, 99);
    split.Branch("MCEventHeader.", &header, 32000, 99);
    std::vector<float> x, y, z, time;
    std::vector<int> track;
    float b;
    leaves.Branch("x", &x), leaves.Branch("y", &y), leaves.Branch("z", &z);
    leaves.Branch("time", &time), leaves.Branch("track", &track), leaves.Branch("b", &b);
    split.SetAutoFlush(4), leaves.SetAutoFlush(4);
    for (int event = 0; event < 10; ++event) {
      fill(event, points, header);
      x = y = z = time = {}, track = {}, b = header.fB;
      for (auto& p : points)
        x.push_back(p.fX), y.push_back(p.fY), z.push_back(p.fZ), time.push_back(p.fTime), track.push_back(p.fTrackID);
      split.Fill(), leaves.Fill();
    }
    file.Write();
  }
  auto model = ROOT::RNTupleModel::Create();
  auto rows = model->MakeField<std::vector<Point>>("ETofPoint");
  auto head = model->MakeField<Header>("MCEventHeader");
  auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "cbmsim", "rntuple.root");
  for (int event = 0; event < 10; ++event) {
    fill(event, *rows, *head);
    writer->Fill();
    if (event == 4) writer->CommitCluster();
  }
}
