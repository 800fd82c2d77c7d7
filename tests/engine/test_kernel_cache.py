import os
import subprocess
import sys
from pathlib import Path

import pytest

USER = """
from helpers import OFFSET, scaled
from recochain.jit import kernel

@kernel
def compute(x):
    return scaled(x) + OFFSET

print(compute({argument}), sum(compute.stats.cache_hits.values()))
"""


def write_helpers(factor=2, offset=0):
    Path("helpers.py").write_text(
        "from recochain.jit import helper\nfrom numbers_ import OFFSET\n"
        f"@helper\ndef scaled(x):\n    return {factor} * x\n"
    )
    Path("numbers_.py").write_text(f"OFFSET = {offset}\n")


def start(cache="cache", argument="3"):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "user.py", argument]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def answer(**options):
    return start(**options).communicate()[0].split()


@pytest.fixture(autouse=True)
def _sources(_in_own_folder):
    write_helpers()
    Path("user.py").write_text("import json, sys" + USER.format(argument="json.loads(sys.argv[1])"))


def test_the_cache_is_used_until_a_helper_or_a_constant_in_another_file_changes():
    assert [answer(), answer()] == [["6", "0"], ["6", "1"]]
    write_helpers(factor=5)
    assert answer() == ["15", "0"]
    write_helpers(factor=5, offset=1)
    assert answer() == ["16", "0"]


def test_kernels_run_where_nothing_can_be_written():
    assert answer(cache="user.py/cache") == ["6", "0"]
    assert not list(Path().rglob("*.nbi"))


def test_parallel_first_runs_leave_a_sound_cache():
    arguments = ["3", "0.25", "3", "0.25"]
    first = [start(argument=argument) for argument in arguments]
    assert [process.communicate()[0].split()[0] for process in first] == ["6", "0.5"] * 2
    assert [answer(argument="3"), answer(argument="0.25")] == [["6", "1"], ["0.5", "1"]]
