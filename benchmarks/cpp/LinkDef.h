#pragma link C++ class McHeader+;
#pragma link C++ class McTrack+;
#pragma link C++ class Point+;
#pragma link C++ class Digi+;
#pragma link C++ class Hit+;
