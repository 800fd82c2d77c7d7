"""The demo, and the code in the README and the manual."""

import gzip
import json
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import typer
import uproot

import cee_tasks
import mpd_tasks
import recochain
from cee_tasks.reco.calibration import format_calibration
from recochain.cli.main import build_app
from recochain.models.model import bundled_models
from support import FIXTURES, REPOSITORY, branches, write_tree

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
ON_LOOPBACK = (
    "scheduler_options={'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0'}, "
    "worker_extra_args=['--no-dashboard', '--host=127.0.0.1', '--dashboard-address=127.0.0.1:0']"
)
SMALLER = {
    "events=9000": "events=1",
    "workers=16": "workers=1",
    "cores=8, processes=8": f"cores=1, processes=1, {ON_LOOPBACK}",
    "jobs=25": "jobs=1",
    "wait_for_workers(100)": "wait_for_workers(1, 60)",
}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def command_lines(page):
    lines = "".join(blocks(page, "")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("recochain ")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """With fewer events than users get, as bounds checks slow the simulation."""
    folder = tmp_path_factory.mktemp("manual") / "demo"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cee_tasks.demo._EVENTS", 60)
        patch.setattr("mpd_tasks.demo._USES", 4)
        recochain.demo(folder)
    return folder


@pytest.fixture
def at_hand(demo):
    """The files and variables that the snippets take for granted."""
    shutil.copytree(demo, "demo")
    for name in ("sim_1.root", "mc_1.root"):
        recochain.Chain(keep=["ETofPoint"]).run("demo/cee_sim.root", name)
    recochain.load_chain("cee-digi").run("sim_1.root", "digi_1.root")
    Path("files.list").write_text("sim_1.root\n")
    shutil.copy(bundled_models()["cee-uu-500"], "b.onnx")
    shutil.copy(bundled_models()["mpd-bibi-9.2"], "e.onnx")
    shutil.copy(FIXTURES / "onnx/xgboost.onnx", "xgboost.onnx")
    weights = gzip.decompress((FIXTURES / "tmva/bdt_ada.xml.gz").read_bytes())
    Path("TMVAClassification_BDT.weights.xml").write_bytes(weights.replace(b'"beta"', b'"betaTof"'))
    wall = cee_tasks.load_wall()
    delays = cee_tasks.load_calibration("simulated", wall).delays
    Path("etof.par").write_text(format_calibration(wall, delays, delays < 0, "simulated"))
    rng = np.random.default_rng(0)
    overlap = 1 - np.sqrt(rng.random(5000))
    counts = rng.poisson(400 * overlap**1.8 * (2 - overlap))
    with uproot.recreate("qa.root") as file:
        file["hMult"] = np.histogram(counts, np.arange(601) - 0.5)
    write_tree("dst.root", {"Tracks": {"p": ak.unflatten(np.ones(counts[:9].sum()), counts[:9])}})

    def events(file, name):
        return next(recochain.Chain(keep=[name]).iterate(file))[name].to_awkward()

    packages = (recochain, cee_tasks, mpd_tasks)
    names = {
        name: getattr(package, name)
        for package in packages
        for name in package.__all__
        if name[0].isupper()
    }
    hits = events("digi_1.root", "ETofHit")[0]
    return names | {
        **{field: hits[field] for field in ("time", "x", "y")},
        "tracks": events("demo/mpd_sim.root", "Track"),
        "events": events("sim_1.root", "ETofPoint")[:3],
        "chain": recochain.load_chain("cee-digi"),
        "digis": events("digi_1.root", "ETofDigi")[0],
        "start": 0.0,
    }


def test_the_demo_leaves_files_and_a_page_that_agree(demo, refused):
    found = json.loads((demo / "metrics.json").read_text())["experiments"]
    cee, mpd = branches(demo / "cee_reco.root"), branches(demo / "mpd_eid.root")
    miss = (cee["Centrality_b"] - cee["Event_b"]).to_numpy()
    assert found["CEE"]["mae"] == pytest.approx(np.nanmean(abs(miss)), rel=1e-5)
    assert found["CEE"]["mae"] < 0.9
    selected = mpd["Electron_selected"]
    weights, is_electron = mpd["Track_weight"][selected], abs(mpd["Track_pdg"][selected]) == 11
    purity = ak.sum(weights[is_electron]) / ak.sum(weights)
    assert found["MPD"]["mpd-bibi-9.2"]["purity"] == pytest.approx(purity, rel=1e-4)
    assert found["MPD"]["mpd-bibi-9.2"]["efficiency"] > found["MPD"]["cuts"]["efficiency"] > 0.25
    assert (demo / "report.html").read_text().count("<img") == 4
    Path("mpd_eid.root").touch()
    assert "mpd_eid.root exists" in refused("demo", ".")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_snippets_run(page, at_hand, monkeypatch):
    if page.name == "importing.md":
        own = {"p": 0.5, "nHits": 30, "dEdx": 1.9, "betaTof": 1.0, "eta": 0.1}
        at_hand["tracks"] = {name: np.full(3, value) for name, value in own.items()}
    # In place of Slurm, a program that starts the job here.
    Path("sbatch").write_text(
        '#!/bin/sh\nbash "$1" >job.log 2>&1 &\nsleep 0.2\necho Submitted batch job $!'
    )
    Path("scancel").write_text("#!/bin/sh\n")
    for program in ("sbatch", "scancel"):
        Path(program).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), os.pathsep)
    for snippet in blocks(page, "python"):
        for large, small in SMALLER.items():
            snippet = snippet.replace(large, small)
        exec(snippet, at_hand)


def test_the_readmes_commands_run(cli, demo):
    Path("demo").symlink_to(demo)
    for arguments in command_lines(PAGES[0]):
        printed = cli(*arguments, *(("--epochs", 1) if arguments[0] == "train" else ()))
    assert float(re.search(r"mpd-bibi-9.2: .*?efficiency ([\d.]+)", printed)[1]) > 45


def test_every_command_in_the_manual_parses():
    root = typer.main.get_command(build_app([]))
    lines = [line for page in PAGES for line in command_lines(page)]
    assert len(lines) > 20
    for arguments in lines:
        command = root
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        command.make_context("recochain", arguments)


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(REPOSITORY / "docs/make_reference.py"))["reference"]()
    assert written == (REPOSITORY / "docs/reference.md").read_text(), "run docs/make_reference.py"


def test_every_link_leads_somewhere():
    for page in [*PAGES, REPOSITORY / "CONTRIBUTING.md"]:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if heading:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert heading in {re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings}, (
                    page
                )
