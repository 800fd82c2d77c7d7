# Each target sets up what it needs, in .venv and .root-env.
PYTHON ?= python3
BIN = .venv/bin
ROOT_ENV = $(CURDIR)/.root-env

.PHONY: demo test lint root benchmark

demo: .venv/.base
	$(BIN)/recochain run cee-digi examples/data/uu_urqmd.root -o demo/digi.root --overwrite
	$(BIN)/recochain inspect demo/digi.root

test: .venv/.dev
	PATH="$$PATH:$(ROOT_ENV)/bin" $(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Optional: with ROOT, the tests check that it reads the outputs, and the benchmark can run.
root: .root-env/bin/root

benchmark: .venv/.dev root
	micromamba run -p $(ROOT_ENV) $(BIN)/python benchmarks/chain_speed.py
	$(BIN)/python benchmarks/overheads.py
	$(BIN)/recochain simulate cee -n 10000 --b grid --seed 1 -j 2 -o build/grid.root --overwrite
	$(BIN)/python benchmarks/centrality_speed.py build/grid.root
	$(BIN)/python benchmarks/generator_speed.py

.venv/.base: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: setup.cfg constraints-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints-dev.txt -e ".[train,urqmd,dev]"
	touch $@ .venv/.base

.root-env/bin/root:
	micromamba create -q -y -p $(ROOT_ENV) -c conda-forge "root>=6.36"
