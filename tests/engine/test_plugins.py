import json
import os
import shutil
import subprocess
import sys

import pytest

from support import DATA, REPOSITORY, SPLIT, branches


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    shutil.copytree(REPOSITORY / "tests" / "plugin", folder / "source")
    install = ["install", "-q", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "source"], check=True)

    def run(*arguments):
        command = [sys.executable, "-m", "recochain", *arguments]
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        return subprocess.check_output(command, env=environment, text=True)

    return run


def test_a_plugins_chain_task_and_reader_run(with_plugin):
    with_plugin("run", "sts-count", SPLIT, "-o", "out.root", "-j", "2")
    expected = json.loads((DATA / "a_split.json").read_text())["n_points"]
    assert branches("out.root")["Total_n"].tolist() == expected


def test_a_plugins_subcommand_runs(with_plugin):
    assert with_plugin("train", "nothing", "word") == "WORD\n"


def test_tasks_lists_plugins_and_survives_a_broken_one(with_plugin):
    tasks = json.loads(with_plugin("tasks", "--json"))
    assert tasks["StsCounter"]["inputs"] == {"Crossing": ["loss"]}
    assert "sts_plugin_that_is_missing" in tasks["Broken"]["error"]
    assert tasks["Digitizer"]["parameters"]["efficiency"]["default"] == "0.95"
