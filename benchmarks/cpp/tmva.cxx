// Fits or applies one TMVA classifier, and prints the CPU seconds that this took.
//   tmva fit TRACKS.root INPUT,INPUT... FOLDER METHOD OPTIONS SPLIT_OPTIONS
//   tmva read TRACKS.root INPUT,INPUT... WEIGHTS.xml SCORES.f64 TREE STRIDE
#include <TFile.h>
#include <TMVA/DataLoader.h>
#include <TMVA/Factory.h>
#include <TMVA/MethodBase.h>
#include <TMVA/Reader.h>
#include <TMVA/Tools.h>
#include <TSystem.h>
#include <TTree.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <vector>

using Names = std::vector<TString>;

static double cpuSeconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

static double fit(TFile &file, const Names &inputs, const char *folder, const char *method,
                  const char *options, const char *split) {
  gSystem->ChangeDirectory(folder);
  // Without an output file TMVA skips its control plots, which would count as training time.
  TMVA::Factory factory("eid", "!V:!Color:!DrawProgressBar:Transformations=I:AnalysisType=Classification");
  TMVA::DataLoader loader("fit");
  for (const auto &name : inputs) loader.AddVariable(name, 'F');
  for (auto [name, role] : {std::pair{"train", TMVA::Types::kTraining}, {"check", TMVA::Types::kTesting}}) {
    loader.AddSignalTree(file.Get<TTree>(TString(name) + "_electrons"), 1, role);
    loader.AddBackgroundTree(file.Get<TTree>(TString(name) + "_hadrons"), 1, role);
  }
  loader.SetWeightExpression("weight");
  loader.PrepareTrainingAndTestTree("", split);
  factory.BookMethod(&loader, method, "model", options);
  const double started = cpuSeconds();
  factory.TrainAllMethods();
  return cpuSeconds() - started;
}

static double read(TTree &tree, const Names &inputs, const char *weights, const char *output, int stride) {
  std::vector<float> row(inputs.size()), table;
  TMVA::Reader reader("Silent");
  for (size_t i = 0; i < inputs.size(); ++i) {
    reader.AddVariable(inputs[i], &row[i]);
    tree.SetBranchAddress(inputs[i], &row[i]);
  }
  for (Long64_t entry = 0; entry < tree.GetEntries(); entry += stride) {
    tree.GetEntry(entry);
    table.insert(table.end(), row.begin(), row.end());
  }
  // By pointer, to spare the Reader a look-up by name for each track.
  auto *method = dynamic_cast<TMVA::MethodBase *>(reader.BookMVA("model", weights));
  std::vector<double> scores(table.size() / row.size());
  const double started = cpuSeconds();
  for (size_t i = 0; i < scores.size(); ++i) {
    std::copy_n(&table[i * row.size()], row.size(), row.begin());
    scores[i] = reader.EvaluateMVA(method);
  }
  const double seconds = cpuSeconds() - started;
  std::ofstream(output, std::ios::binary).write((const char *)scores.data(), scores.size() * sizeof(double));
  return seconds;
}

int main(int argc, char **argv) {
  if (argc != 8) return std::cerr << "see the top of tmva.cxx for the arguments\n", 2;
  TFile file(argv[2]);
  if (file.IsZombie()) return 1;
  const Names inputs = TMVA::Tools::Instance().SplitString(argv[3], ',');
  const double seconds = TString(argv[1]) == "fit"
                             ? fit(file, inputs, argv[4], argv[5], argv[6], argv[7])
                             : read(*file.Get<TTree>(argv[6]), inputs, argv[4], argv[5], std::stoi(argv[7]));
  std::cout << "\n" << seconds << std::endl;
}
