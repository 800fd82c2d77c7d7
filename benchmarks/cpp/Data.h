// Stand-ins for a FairRoot experiment's data classes, with the members that such files hold.
#pragma once
#include <TNamed.h>

struct McHeader : TNamed {
  UInt_t fRunId = 0, fEventId = 0;
  Double32_t fB = 0;
  Bool_t fIsSet = false;
  ClassDefOverride(McHeader, 1)
};

struct McTrack : TObject {
  Int_t fPdgCode = 0, fMotherId = -1;
  Double32_t fPx = 0, fPy = 0, fPz = 0, fStartX = 0, fStartY = 0, fStartZ = 0, fStartT = 0;
  Int_t fNPoints = 0;
  ClassDefOverride(McTrack, 1)
};

struct Point : TObject {
  Int_t fTrackID = 0;
  UInt_t fEventId = 0;
  Double32_t fPx = 0, fPy = 0, fPz = 0, fTime = 0, fLength = 0, fELoss = 0;
  Int_t fDetectorID = 0;
  Double32_t fX = 0, fY = 0, fZ = 0;
  ClassDefOverride(Point, 1)
};

// The output classes have the types of recochain's output.
struct Digi : TObject {
  Short_t fChannel = 0;
  Float_t fTime = 0;
  Int_t fPoint = 0;
  ClassDefOverride(Digi, 1)
};

struct Hit : TObject {
  Short_t fStrip = 0;
  Float_t fTime = 0, fX = 0, fY = 0;
  ClassDefOverride(Hit, 1)
};
