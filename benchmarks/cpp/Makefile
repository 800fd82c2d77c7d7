# Needs ROOT's root-config on PATH. BUILD is the folder for the programs.
BUILD ?= build
FLAGS = -O3 -march=native -I. $(shell root-config --cflags)
LIBS = $(shell root-config --libs) -Wl,-rpath,$(shell root-config --libdir)

all: $(BUILD)/generate $(BUILD)/digitize

$(BUILD)/dict.cxx: Data.h LinkDef.h
	mkdir -p $(BUILD)
	rootcling -f $@ -I$(CURDIR) Data.h LinkDef.h

$(BUILD)/%: %.cxx $(BUILD)/dict.cxx
	$(shell root-config --cxx) $(FLAGS) $^ $(LIBS) -o $@
