// Trains tiny TMVA classifiers on invented tracks, and records what TMVA::Reader and TTreeFormula give.
//   root -l -b -q make.C                      the files here, made with ROOT 6.38.04
//   root -l -b -q 'make.C(4000, 50000, 100)'  more tracks and trees, for a closer comparison
#include <TMVA/DataLoader.h>
#include <TMVA/Factory.h>
#include <TMVA/Reader.h>
#include <TRandom3.h>
#include <TSystem.h>
#include <TTree.h>
#include <TTreeFormula.h>

#include <fstream>
#include <vector>

using Texts = std::vector<TString>;
using Table = std::vector<std::pair<TString, std::vector<double>>>;

const Texts kColumns = {"p", "nHits", "dEdx", "beta", "eta"};
const Texts kDerived = {"logp := log(p)", "nHits", "TMath::Sqrt(dEdx)/p^0.1", "log(beta)", "abs(eta)"};
const Texts kFormulas = {
    "-p^2", "p^-2", "p**2", "2^p*3", "p-eta-beta", "p/dEdx/nHits", "p/dEdx*nHits", "p*-eta", "-p+eta",
    "1.5e-1*p+.5", "eta^3", "p/(beta+1)", "log(eta)", "log10(eta)", "sqrt(eta)", "exp(eta)", "sq(eta)",
    "sin(eta)+cos(p)", "tan(eta)", "asin(eta)", "acos(eta)", "atan(p)", "atan2(eta,beta)",
    "atan2(beta+1,beta+1)", "atan2(beta+1,eta)", "sinh(eta)", "cosh(eta)", "tanh(eta)", "fabs(eta)",
    "pow(p,eta)", "min(p,eta)", "max(p,eta)", "pi*p", "TMath::Pi()*p", "TMath::Log(eta)",
    "TMath::Log10(eta)", "TMath::Sqrt(eta)", "TMath::Exp(eta)", "TMath::Abs(eta)", "TMath::Power(p,2)",
    "TMath::ASin(eta)", "TMath::ACos(eta)", "TMath::ATan2(eta,beta)", "TMath::ATan2(beta+1,beta+1)",
    "TMath::CosH(eta)*TMath::Sin(p)", "TMath::Min(p,1.)", "TMath::Max(p,eta)", "TMath::Hypot(p,eta)",
    "TMath::Sq(eta)", "beta>0", "(beta>0)*beta", "p+eta<=1", "nHits==30", "nHits!=30",
    "p>1&&eta<0||beta<0", "beta<0||p>1&&eta<0", "!(beta>0)", "beta>0?beta:p", "p>1?1:(eta>0?2:3)",
    "nHits/2", "1/2*p", "!(beta>0)+p", "!(beta>0)*p", "!beta>0.5", "2^-p*3", "-2^p", "p-eta+beta", "p--eta",
    "p*eta/dEdx", "p>1?1:eta>0?2:3", "p>1?2:3+eta", "(p>1)+(eta>0)==1", "!(p>1)&&eta>0"};

struct Booking {
  TString name, method, options;
  Texts variables = kColumns;
};

const std::vector<Booking> kBookings = {
    {"mlp_tanh", "MLP", "NeuronType=tanh:HiddenLayers=5,4,3:VarTransform=N"},
    {"mlp_sigmoid", "MLP", "NeuronType=sigmoid:HiddenLayers=4"},
    {"mlp_relu", "MLP", "NeuronType=ReLU:HiddenLayers=6,4:VarTransform=D,N"},
    {"mlp_radial", "MLP", "NeuronType=radial:HiddenLayers=4:VarTransform=P,N"},
    {"mlp_linear", "MLP", "NeuronType=linear:HiddenLayers=3:VarTransform=U"},
    {"mlp_scaled", "MLP", "HiddenLayers=3:VarTransform=Scale"},
    {"mlp_gauss", "MLP", "HiddenLayers=4:VarTransform=G,D", kDerived},
    {"mlp_subset", "MLP", "HiddenLayers=4:VarTransform=N(nHits,p),D(eta,dEdx,beta)"},
    {"mlp_one_class", "MLP", "HiddenLayers=4:VarTransform=D_Signal,N"},
    {"bdt_ada", "BDT", "BoostType=AdaBoost:nCuts=20"},
    {"bdt_purity", "BDT", "BoostType=AdaBoost:UseYesNoLeaf=False:VarTransform=N"},
    {"bdt_real", "BDT", "BoostType=RealAdaBoost:VarTransform=P"},
    {"bdt_bagging", "BDT", "BoostType=Bagging:VarTransform=D"},
    {"bdt_grad", "BDT", "BoostType=Grad:Shrinkage=0.3", kDerived},
    {"bdt_chain", "BDT", "BoostType=Grad:Shrinkage=0.3:VarTransform=G,D,G,P,N"},
    {"bdt_deep", "BDT", "BoostType=Grad:Shrinkage=0.1:MaxDepth=9:MinNodeSize=0.5%:nCuts=-1:VarTransform=G"},
    {"bdt_pruned", "BDT", "MaxDepth=6:MinNodeSize=1%:PruneMethod=CostComplexity:PruneStrength=5"},
    {"bdt_fisher", "BDT", "UseFisherCuts:MinLinCorrForFisher=0"},
    {"bdt_preselection", "BDT", "DoPreselection"},
    {"mlp_diverged", "MLP", "NeuronInputType=sqsum:HiddenLayers=3:VarTransform=N"},
    {"fisher", "Fisher", "Fisher"}};

// A track without a time of flight has beta = -1. With `extremes`, some lie far outside the rest.
TTree *invent(int rows, double electrons, TRandom &random, bool extremes = false) {
  auto *tree = new TTree("tracks", "");
  float v[5];
  for (int i = 0; i < 5; ++i) tree->Branch(kColumns[i], v + i);
  for (int row = 0; row < rows; ++row) {
    const bool electron = random.Rndm() < electrons;
    v[0] = 0.1 + random.Exp(electron ? 0.5 : 0.8);
    // 42 wide, so that the 20 cuts that a tree tries fall on whole numbers.
    v[1] = 10 + int(43 * pow(random.Rndm(), electron ? 0.6 : 1.2));
    v[2] = (electron ? 1.4 : 1.1 + 0.02 / v[0]) * exp(random.Gaus(0, 0.15));
    v[3] = random.Rndm() < 0.2 ? -1 : v[0] / hypot(v[0], electron ? 0 : 0.14) + random.Gaus(0, 0.03);
    v[4] = random.Uniform(-1.2, 1.2);
    if (extremes && row % 10 == 0) v[row / 10 % 5] *= row % 20 ? 30 : 0.01;
    tree->Fill();
  }
  tree->ResetBranchAddresses();
  return tree;
}

std::vector<double> computed(TTree *tree, const TString &text) {
  TTreeFormula formula("formula", text.Contains(":=") ? text(text.Index(":=") + 2, text.Length()) : text, tree);
  std::vector<double> values;
  for (Long64_t row = 0; row < tree->GetEntries(); ++row) {
    tree->LoadTree(row);
    formula.GetNdata();
    values.push_back(formula.EvalInstance());
  }
  return values;
}

void train(const Booking &booking, TTree *signal, TTree *background, int trees) {
  TMVA::Factory factory("toy", "Silent:!DrawProgressBar:Transformations=I:AnalysisType=Classification");
  TMVA::DataLoader loader("fit");
  for (const auto &variable : booking.variables) loader.AddVariable(variable, variable == "nHits" ? 'I' : 'F');
  loader.AddSpectator("pt := p/cosh(eta)");
  loader.AddSignalTree(signal);
  loader.AddBackgroundTree(background);
  loader.PrepareTrainingAndTestTree("", "nTest_Signal=10:nTest_Background=10");
  const TString size = booking.method == "BDT" ? Form(":NTrees=%d", trees) : booking.method == "MLP" ? ":NCycles=20" : "";
  factory.BookMethod(&loader, booking.method, booking.name, booking.options + size);
  factory.TrainAllMethods();
  gSystem->Exec(Form(R"x(sed -E 's/(name="(Creator|Host|Dir)" value=")[^"]*/\1-/' fit/weights/toy_%s.weights.xml > %s.xml)x",
                     booking.name.Data(), booking.name.Data()));
}

std::vector<double> scored(const TString &name, const Texts &variables, TTree *tracks) {
  TMVA::Reader reader("Silent");
  std::vector<float> row(variables.size() + 1);
  std::vector<std::vector<double>> columns;
  for (size_t i = 0; i < variables.size(); ++i) {
    reader.AddVariable(variables[i], &row[i]);
    columns.push_back(computed(tracks, variables[i]));
  }
  reader.AddSpectator("pt := p/cosh(eta)", &row.back());
  reader.BookMVA("model", name + ".xml");
  std::vector<double> scores;
  for (size_t entry = 0; entry < columns[0].size(); ++entry) {
    for (size_t i = 0; i < columns.size(); ++i) row[i] = columns[i][entry];
    scores.push_back(reader.EvaluateMVA("model"));
  }
  return scores;
}

void write(const char *path, const Table &table, int digits) {
  std::ofstream file(path);
  file.precision(digits);
  for (const auto &column : table) file << column.first << (&column == &table.back() ? '\n' : '\t');
  for (size_t row = 0; row < table[0].second.size(); ++row)
    for (const auto &column : table) file << column.second[row] << (&column == &table.back() ? '\n' : '\t');
}

void make(int trained = 400, int tested = 300, int trees = 6) {
  TRandom3 random(1);
  TTree *signal = invent(trained / 2 + 10, 1, random), *background = invent(trained / 2 + 10, 0, random);
  TTree *tracks = invent(tested, 0.5, random, true), *few = invent(40, 0.5, random, true);
  Table scores, values;
  for (const auto &name : kColumns) scores.emplace_back(name, computed(tracks, name));
  for (const auto &booking : kBookings) {
    train(booking, signal, background, trees);
    scores.emplace_back(booking.name, scored(booking.name, booking.variables, tracks));
  }
  // Options that this release reads, but does not train with, or not to finite weights.
  for (auto [name, edit] : {std::pair{"mlp_mse", "CE</>MSE"}, {"mlp_squares", "sum</>sqsum"}, {"mlp_abs", "sum</>abssum"}}) {
    gSystem->Exec(Form("sed 's/>%s</' mlp_radial.xml > %s.xml", edit, name));
    scores.emplace_back(name, scored(name, kColumns, tracks));
  }
  for (const auto &texts : {kColumns, kFormulas})
    for (const auto &text : texts) values.emplace_back(text, computed(few, text));
  write("reader.tsv", scores, 9);
  write("formulas.tsv", values, 13);
  gSystem->Exec("gzip -9nf *.xml *.tsv; rm fit/weights/toy_*; rmdir fit/weights fit");
}
