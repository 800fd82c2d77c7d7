import shutil
import sys
from pathlib import Path

import pytest

import recochain
from support import SPLIT, assert_same, branches


@pytest.fixture
def chain(monkeypatch):
    """The chain of `job/steering.py`, a copy that a test may edit."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("job").mkdir()
    shutil.copy(Path(__file__).with_name("steering.py"), "job")
    Path("job/beside.py").write_text("FEWEST_HITS = 30\n")
    yield recochain.load_chain("job/steering.py")
    del sys.modules["beside"], sys.modules["steering_steering"]


@pytest.fixture
def as_unbroken(chain):
    """Checks an output's events, results and counts against one process's plain run."""

    def check(output, inputs=SPLIT):
        expected = chain.run(inputs, "unbroken.root", overwrite=True)
        assert 0 < expected.events_kept < expected.events_read
        assert_same(branches(output), branches("unbroken.root"))
        results = recochain.load_results(output)
        assert results["Busiest"] == expected.results["Busiest"]
        assert results["Spectra"]["time"] == expected.results["Spectra"]["time"]
        assert (results["Spectra"]["strips"] == expected.results["Spectra"]["strips"]).all()
        found, plain = (recochain.inspect(path)["provenance"] for path in (output, "unbroken.root"))
        for key in ("cut_flow", "counters", "inputs", "entries", "chain", "seed"):
            assert found[key] == plain[key], key

    return check
