# Each target sets up what it needs, in .venv, .root-env and .onnx-env.
PYTHON ?= python3
BIN = .venv/bin
ROOT_ENV = $(CURDIR)/.root-env

.PHONY: demo test lint root onnxruntime sweep benchmark

demo: .venv/.base
	$(BIN)/recochain demo demo --overwrite

# The tests start many processes, which would each compile the source if bytecode is not written.
test: .venv/.dev
	$(BIN)/python -m compileall -q recochain cee_tasks mpd_tasks
	PATH="$$PATH:$(ROOT_ENV)/bin" $(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Optional: with ROOT, the tests check that it reads the outputs, and the benchmark can run.
root: .root-env/bin/root

# Optional: onnxruntime's C++ library, with which the tests build the C++ example.
onnxruntime: .onnx-env/include/onnxruntime

# Takes options, as in: make sweep SWEEP="--only Readers"
sweep: .venv/.dev root
	micromamba run -p $(ROOT_ENV) $(BIN)/python benchmarks/sweep.py $(SWEEP)

benchmark: sweep
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/embedding.py
	$(BIN)/recochain simulate cee -n 10000 --b grid --seed 1 -j 2 -o build/grid.root --overwrite
	$(BIN)/python benchmarks/centrality_speed.py build/grid.root

.venv/.base: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: setup.cfg constraints-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints-dev.txt -e ".[train,urqmd,dask,dev]"
	touch $@ .venv/.base

# With the Python version of .venv, so that PyROOT can use the packages there.
.root-env/bin/root:
	micromamba create -q -y -p $(ROOT_ENV) -c conda-forge "root>=6.36" \
		"python=$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')"

.onnx-env/include/onnxruntime:
	micromamba create -q -y -p $(CURDIR)/.onnx-env -c conda-forge "onnxruntime-cpp>=1.20=*cpu"
