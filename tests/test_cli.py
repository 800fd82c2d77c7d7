import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from recochain.cli.main import execute
from support import DATA, FIXTURES, MINIDST, SPLIT, UU, branches

RECOCHAIN = [sys.executable, "-m", "recochain"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.root"], "missing.root does not exist"),
        (["missing_*.root"], "no file matches"),
        (["empty.root"], "truncated"),
        (["cut.root"], "truncated"),
        (["head.root"], "truncated"),
        ([SPLIT, "damaged.root"], "damaged.root, entries"),
        ([DATA / "a_split.json"], "not a ROOT file"),
        ([MINIDST], "It has: Event, Track, BTofHit"),
        ([DATA / "b_unsplit.root"], "split level 99"),
        ([FIXTURES / "vector.root"], "--tree"),
        ([SPLIT, "--tree", "cbmSim"], "did you mean 'cbmsim'"),
        ([SPLIT, "--friend", UU], "has 2000 events"),
        ([SPLIT, "--map", "ETofPoint=Nope"], "no such branch"),
        ([SPLIT, "--map", "ETofPoint.tim=fTime"], "did you mean 'ETofPoint.time'"),
        ([SPLIT, "--map", "ETofPoint.z=ETofPoint.fLength2"], "did you mean 'ETofPoint.fLength'"),
        ([SPLIT, "--map", "ETofPoint.z=fX"], "over 30 cm"),
        ([SPLIT, "--set", "Digitiser.efficiency=1"], "did you mean 'Digitizer'"),
        ([SPLIT, "--set", "Digitizer.efficiency=0,9"], "valid number"),
        ([SPLIT, "--set", "MiniDst.field=1"], "no effect"),
        ([SPLIT, "--events", "5"], "A:B"),
        ([SPLIT, "--model", "b.onnx"], "no task of this chain takes"),
        ([SPLIT, "--geometry", "nope.toml"], "nope.toml"),
        ([SPLIT, "--calibration", "nope.par"], "nope.par"),
    ],
)
@pytest.mark.parametrize("output", ["new/out.root", "out/"])
def test_bad_input_gets_one_line_status_2_and_no_file(refused, arguments, message, output):
    content = SPLIT.read_bytes()
    Path("empty.root").touch()
    Path("cut.root").write_bytes(content[:-500])
    Path("head.root").write_bytes(content[:400_000])
    Path("damaged.root").write_bytes(content[:5000] + bytes(500_000) + content[505_000:])
    assert message in refused("run", "cee-digi", *arguments, "-o", output)


def test_an_input_or_a_model_is_not_an_output(refused, b_model):
    shutil.copy(SPLIT, "in.root")
    shutil.copy(b_model, "b.onnx")
    for output in ("in.root", "b.onnx"):
        command = ("run", "cee-reco", "in.root", "--model", "b.onnx", "-o", output, "--overwrite")
        assert "also an input" in refused(*command)
    assert ".onnx" in refused("train", "centrality", "in.root", "-o", "in.root", "--overwrite")
    Path("in.list").write_text("in.root")
    for output in ("in.list", steering("pass")):
        assert "also an input" in refused("run", "steer.py", "in.list", "-o", output, "--overwrite")


def test_a_mistake_in_a_steering_file_is_named(refused):
    assert "SyntaxError" in refused("run", steering("1 +"), SPLIT, "-o", "out.root")
    Path("steer.py").write_text("import recochain\nchain = recochain.Chain([Nope()])")
    assert "steer.py, line 2: NameError" in refused("run", "steer.py", SPLIT, "-o", "out.root")


def test_options_reach_the_chain(cli):
    settings = ["--set", "Digitizer.cluster_sizes=[0,1]", "--set", "HitBuilder.merge=true"]
    cli("run", "cee-digi", SPLIT, "-o", "o.root", "--seed", "3", "--events", "10:30", *settings)
    found = json.loads(cli("inspect", "o.root", "--json"))
    assert (found["tree"], found["events"], found["provenance"]["seed"]) == ("events", 20, 3)
    assert found["provenance"]["chain"][0]["parameters"]["cluster_sizes"] == [0, 1]
    assert "size" in found["collections"]["ETofHit"]["fields"]
    assert branches("o.root")["Event_entry"].tolist() == list(range(10, 30))


def test_inspect_and_tasks_print_for_people(cli):
    assert "CeeeTOFPoint: 71,537 rows" in cli("inspect", UU)
    assert "not split" in cli("inspect", DATA / "b_unsplit.root")
    assert "time_resolution = 0.1: Gaussian smearing of each end, ns" in cli("tasks")
    assert "centrality" in cli("train", "--help")


def steering(body):
    Path("steer.py").write_text(
        "import time, pathlib\nfrom recochain import Chain, Task\n"
        f"class Own(Task):\n    def exec(self, chunk):\n        {body}\nchain = Chain([Own()])\n"
    )
    return "steer.py"


def test_a_failing_task_gives_status_1_and_its_traceback(capsys):
    assert execute(["run", steering("1 / 0"), str(SPLIT), "-o", "out.root", "-j", "2"]) == 1
    printed = capsys.readouterr().err
    assert 'steer.py", line 5' in printed
    assert "Own failed" in printed.splitlines()[-1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_killed_job_leaves_no_output_and_no_worker(number):
    script = steering("pathlib.Path('started').touch(); time.sleep(600)")
    command = [*RECOCHAIN, "run", script, SPLIT, "-o", "out.root", "-j", "2"]
    job = subprocess.Popen(command, stdout=subprocess.PIPE)
    while not Path("started").exists() and job.poll() is None:
        time.sleep(0.05)
    job.send_signal(number)
    job.communicate(timeout=60)  # returns once every worker has let go of the pipe
    assert job.returncode not in (0, 1, 2)
    assert not list(Path().glob("out.root" if number == signal.SIGKILL else "*out.root*"))


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [*RECOCHAIN, "run", "cee-digi", SPLIT, "-o", "out.root"]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"200/200" in os.read(ours, 100_000)
