import ast
import configparser
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY, UU, assert_same, branches

EXAMPLES = REPOSITORY / "examples"
PACKAGES = ("recochain", "cee_tasks", "mpd_tasks")


@pytest.mark.parametrize(
    ("script", "output", "command"),
    [
        ("cee_digi.py", "digi.root", "cee-digi data/a_split.root"),
        ("mpd_eid.py", "eid.root", "mpd-eid sim.root --model mpd-bibi-9.2"),
    ],
)
def test_each_example_equals_its_command(cli, script, output, command):
    subprocess.run([sys.executable, EXAMPLES / script], check=True)
    Path("data").symlink_to(EXAMPLES / "data")
    cli("run", *shlex.split(command), "-o", "command.root")
    assert_same(branches(output), branches("command.root"))


def test_own_tasks_run_from_python_and_from_the_command_line(cli):
    runpy.run_path(str(EXAMPLES / "own_tasks.py"), run_name="__main__")
    cli("run", EXAMPLES / "own_tasks.py", UU, "-o", "command.root", "-j", "2")
    assert_same(branches("own.root"), branches("command.root"))
    assert branches("own.root")["nETofHit"].to_numpy().min() == 20


def test_every_package_is_installed():
    settings = configparser.ConfigParser()
    settings.read(REPOSITORY / "setup.cfg")
    folders = {path.parent for name in PACKAGES for path in (REPOSITORY / name).rglob("*.py")}
    found = {".".join(folder.relative_to(REPOSITORY).parts) for folder in folders}
    assert set(settings["options"]["packages"].split()) == found | {"recochain_geometry"}


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("recochain", "cee_tasks|mpd_tasks"),
        ("cee_tasks", "mpd_tasks"),
        ("mpd_tasks", "cee_tasks"),
        ("cee_tasks/evaluation", "training|torch"),
        ("cee_tasks/reco", "training|evaluation|simulation|generators|torch"),
        ("mpd_tasks/evaluation", r"\.training|torch"),
        ("mpd_tasks/graphs", "training|evaluation|simulation|torch"),
        ("mpd_tasks/reco", "training|evaluation|simulation|generators|torch"),
    ],
)
def test_imports_point_one_way(folder, forbidden):
    for path in (REPOSITORY / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(forbidden, ast.unparse(node)), path
