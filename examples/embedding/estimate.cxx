// Either estimator with onnxruntime alone. The constructor is a FairTask's Init, and
// ImpactParameter or Electrons is its Exec. Nothing here checks units or calibration.
//
//   estimate MODEL.onnx < EVENTS
//
// EVENTS has a line `NAME VALUE VALUE ...` for each column, and an empty line after each event.
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <sstream>
#include <vector>

#include "card.h"

using Columns = std::map<std::string, std::vector<float>>;

class Estimator {
 public:
  explicit Estimator(const char* path) {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);  // or it takes every core of a batch node
    fSession = Ort::Session(fEnv, path, options);
    Ort::AllocatorWithDefaultOptions allocator;
    for (size_t i = 0; i < fSession.GetInputCount(); ++i)
      fInputs.push_back(fSession.GetInputNameAllocated(i, allocator).get());
    auto card =
        fSession.GetModelMetadata().LookupCustomMetadataMapAllocated("recochain.card", allocator);
    if (!card) throw std::runtime_error("the model has no card");
    std::istringstream json(card.get());
    ReadJson(json, "", fCard);
    const std::string knots = "/details/working_point/knots/";
    for (const auto& p : List(knots + "p")) {
      fThresholds.push_back(Number(knots + "threshold/" + std::to_string(fMomenta.size())));
      fMomenta.push_back(std::stod(p));
    }
  }

  bool IsCentrality() const { return fCard.at("/task") == "CentralityEstimator"; }

  float ImpactParameter(Columns& hits) { return Run(hits, "b").at(0); }

  // The scores of the tracks that pass the card's track cuts and its thresholds for 99% purity.
  std::vector<float> Electrons(Columns& tracks) {
    std::vector<float> scores = Run(tracks, "score"), selected;
    Bar(tracks, scores);
    const auto& p = tracks.at(fCard.at("/details/columns/momentum"));
    for (size_t i = 0; i < scores.size(); ++i)
      if (scores[i] >= Threshold(p[i])) selected.push_back(scores[i]);
    return selected;
  }

 private:
  std::vector<float> Run(Columns& columns, const char* output) {
    const size_t rows = columns.begin()->second.size();
    // A centrality model takes many events at once: each hit's event, and each event's hits.
    std::map<std::string, std::vector<int64_t>> integers = {
        {"event", std::vector<int64_t>(rows, 0)}, {"n_hits", {int64_t(rows)}}};
    std::vector<const char*> names;
    std::vector<Ort::Value> values;
    for (const auto& name : fInputs) {
      const bool isInteger = IsCentrality() && integers.count(name);
      if (!isInteger && !columns.count(name)) throw std::runtime_error("no column " + name);
      names.push_back(name.c_str());
      values.push_back(isInteger ? Tensor(integers[name]) : Tensor(columns[name]));
    }
    auto found = fSession.Run({}, names.data(), values.data(), names.size(), &output, 1);
    const float* first = found[0].GetTensorData<float>();
    return {first, first + found[0].GetTensorTypeAndShapeInfo().GetElementCount()};
  }

  template <class T>
  Ort::Value Tensor(std::vector<T>& values) {
    const int64_t size = values.size();
    return Ort::Value::CreateTensor(fMemory, values.data(), size, &size, 1);
  }

  // NaN where the card has none.
  double Number(const std::string& path) const {
    return fCard.count(path) ? std::stod(fCard.at(path)) : NAN;
  }

  std::vector<std::string> List(const std::string& path) const {
    std::vector<std::string> items;
    for (std::string key; fCard.count(key = path + "/" + std::to_string(items.size()));)
      items.push_back(fCard.at(key));
    return items;
  }

  // The track cuts, and the inputs that the thresholds were never validated without.
  void Bar(Columns& tracks, std::vector<float>& scores) const {
    const auto needed = List("/details/always_measured");
    for (const auto& [name, values] : tracks) {
      const std::string cut = "/details/columns/cuts/" + name;
      const float low = Number(cut + "/0"), high = Number(cut + "/1");
      const auto marks = List("/details/columns/missing/" + name);
      const bool isNeeded =
          !std::isnan(low) || !std::isnan(high) || std::count(needed.begin(), needed.end(), name);
      for (size_t i = 0; isNeeded && i < values.size(); ++i) {
        bool isMissing = std::isnan(values[i]);
        for (const auto& mark : marks) isMissing |= values[i] == std::stof(mark);
        if (isMissing || values[i] < low || values[i] > high) scores[i] = NAN;
      }
    }
  }

  // Straight lines between the card's knots. NaN selects nothing.
  double Threshold(double p) const {
    const size_t i = std::upper_bound(fMomenta.begin(), fMomenta.end(), p) - fMomenta.begin();
    if (i == 0 || i == fMomenta.size()) return NAN;
    const double share = (p - fMomenta[i - 1]) / (fMomenta[i] - fMomenta[i - 1]);
    return fThresholds[i - 1] + share * (fThresholds[i] - fThresholds[i - 1]);
  }

  Ort::Env fEnv{ORT_LOGGING_LEVEL_ERROR};
  Ort::MemoryInfo fMemory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  Ort::Session fSession{nullptr};
  std::vector<std::string> fInputs;
  std::vector<double> fMomenta, fThresholds;
  Card fCard;
};

Columns ReadEvent() {
  Columns columns;
  for (std::string line, word; std::getline(std::cin, line) && !line.empty();) {
    std::istringstream words(line);
    words >> word;
    for (auto& column = columns[word]; words >> word;) column.push_back(std::stod(word));
  }
  return columns;
}

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: estimate MODEL.onnx < EVENTS");
  Estimator estimator(argv[1]);
  std::cout.precision(9);
  for (Columns event; !(event = ReadEvent()).empty();) {
    if (estimator.IsCentrality()) {
      std::cout << "b " << estimator.ImpactParameter(event) << '\n';
    } else {
      for (float score : estimator.Electrons(event)) std::cout << "electron " << score << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
