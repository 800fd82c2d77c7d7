import operator
import os
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import pytest
import uproot

import recochain
from recochain import Chain, ConfigurationError, Filter, InputError, TaskError
from recochain.io.atomic import published
from support import DATA, SPLIT, UU, assert_same, branches, wait_for

DIVIDED = {"chunk": 20, "part_events": 40}
COMMAND = ("run", "job/steering.py", SPLIT, "--chunk", 20, "--part-events", 40)


def started(*arguments, **options):
    command = [sys.executable, "-m", "recochain", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def entries_seen():
    """Since the last call."""
    files = list(Path().glob("seen-*"))
    for file in files:
        file.unlink()
    return {int(file.name[5:]) for file in files}


def break_off(chain):
    Path("fail-120").touch()
    with pytest.raises(TaskError, match="keeps 3 whole parts; --resume"):
        chain.run(SPLIT, "out/", **DIVIDED)
    Path("fail-120").unlink()
    entries_seen()


def test_resume_does_only_what_is_missing_or_damaged(chain, as_unbroken):
    break_off(chain)
    with pytest.raises(ConfigurationError, match="complete it with --resume"):
        chain.run(SPLIT, "out/")
    os.truncate(next(Path("out").glob("part-00001-*")), 1000)
    assert chain.run(SPLIT, "out/", resume=True, workers=2).events_resumed == 80
    assert entries_seen() == {40, 60, 120, 140, 160, 180}
    assert chain.run(SPLIT, "out/", resume=True).events_resumed == 200
    as_unbroken("out")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_job_leaves_the_earlier_output_and_resumes(cli, refused, as_unbroken, stop):
    cli("run", "cee-digi", SPLIT, "-o", "out/")
    earlier = branches("out")
    Path("hang-160").touch()
    job = started(*COMMAND, "-o", "out/", "--overwrite", "-j", 2, start_new_session=True)
    wait_for(lambda: Path("seen-160").exists() and len(list(Path("out").glob("part-*"))) == 5)
    assert "another job is writing" in refused(*COMMAND, "-o", "out/", "--resume")
    # Ctrl-C goes to the workers too. Otherwise they have to notice by themselves.
    (os.killpg if stop == signal.SIGINT else os.kill)(job.pid, stop)
    assert "Traceback" not in job.communicate()[1]
    assert job.returncode in (-stop, 128 + stop)
    assert_same(branches("out"), earlier)
    Path("hang-160").unlink()
    entries_seen()
    cli(*COMMAND, "-o", "out/", "--resume")
    assert entries_seen() == {160, 180}
    assert len(list(Path("out").glob("*.root*"))) == 6
    as_unbroken("out")


def test_a_killed_job_leaves_no_file_that_looks_finished(chain):
    Path("die-120").touch()
    for output in ("out.root", "out/"):
        assert started(*COMMAND, "-o", output).wait() == -signal.SIGKILL
    assert not Path("out.root").exists()
    with pytest.raises(InputError, match="not a finished dataset"):
        recochain.inspect("out")


def test_a_dead_worker_is_named_and_the_run_resumes(chain, as_unbroken):
    Path("die-160").touch()
    with pytest.raises(TaskError, match=r"died at or after .*a_split\.root, entries"):
        chain.run(SPLIT, "out/", workers=2, **DIVIDED)
    Path("die-160").unlink()
    chain.run(SPLIT, "out/", resume=True)
    as_unbroken("out")


@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_a_full_disk_is_named_and_spoils_nothing(cli, output):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    cli("run", "cee-digi", SPLIT, "-o", output)
    earlier, files = branches(output), set(Path().rglob("*"))
    command = ("run", "cee-digi", UU, "-o", output, "--overwrite", "-j", 2)
    job = started(*command, preexec_fn=small_disk)
    message = job.communicate()[1]
    assert (job.returncode, message.count("\n")) == (1, 1), message
    assert "cannot be written: File too large; make room" in message
    assert set(Path().rglob("*")) == files
    assert_same(branches(output), earlier)


def test_resume_names_what_has_changed(chain, cli, refused):
    break_off(chain)
    again = (*COMMAND, "-o", "out/", "--resume")
    assert "seed (7 and 8)" in refused(*again, "--seed", 8)
    changed = refused(*again, "--set", "Digitizer.time_resolution=0.2")
    assert "chain.Digitizer.parameters.time_resolution (0.1 and 0.2)" in changed
    assert "inputs (1 and 2 of them)" in refused(*again, UU)
    assert "event_range" in refused(*again, "--events", ":150")
    assert "shard" in refused(*again, "--shard", "0/1")
    script = Path("job/steering.py")
    text = script.read_text()
    script.write_text(text.replace(">= FEWEST_HITS", "> FEWEST_HITS"))
    assert "chain.Busy.code" in refused(*again)
    script.write_text(f"# A remark.\n{text}\nWORKERS = 4\n")
    assert "120 events were already done" in cli(*again)


def test_resume_refuses_another_model_or_file_under_the_same_name(cli, refused, b_model):
    shutil.copy(SPLIT, "in.root")
    shutil.copy(b_model, "b.onnx")
    command = ("run", "cee-reco", "in.root", "--model", "b.onnx", "--no-check-inputs", "-o", "out/")
    cli(*command)
    shutil.copy(DATA.parents[1] / "cee_tasks/models/cee-uu-500.onnx", "b.onnx")
    assert "chain.CentralityEstimator.conditions.model" in refused(*command, "--resume")
    shutil.copy(b_model, "b.onnx")
    shutil.copy(UU, "in.root")
    assert "inputs.in.root" in refused(*command, "--resume")


def test_of_two_jobs_that_finish_one_file_the_second_is_refused():
    path = Path("out.root")
    with pytest.raises(ConfigurationError, match="exists"), published(path, False) as second:
        second.write_text("second")
        with published(path, False) as first:
            first.write_text("first")
    assert [file.read_text() for file in Path().iterdir()] == ["first"]


class Above:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, counts):
        return counts > self.limit


@pytest.mark.parametrize(
    "cut", [Above, lambda n: lambda counts: counts > n, lambda n: partial(operator.lt, n)]
)
def test_resume_sees_inside_a_function_that_is_a_parameter(cut):
    class Select(Filter):
        passes: Any

        def exec(self, chunk):
            return self.passes(chunk["Event"]["entry"])

    Chain([Select(passes=cut(3))]).run(SPLIT, "out/")
    assert Chain([Select(passes=cut(3))]).run(SPLIT, "out/", resume=True).events_resumed == 200
    with pytest.raises(ConfigurationError, match=r"Select\.parameters\.passes"):
        Chain([Select(passes=cut(4))]).run(SPLIT, "out/", resume=True)


@pytest.mark.parametrize(
    "edit", ["CUTS['n'] = 2", "CUTS.update(n=2)", "if True:\n    CUTS['n'] += 1"]
)
def test_resume_sees_a_constant_that_is_changed_later_in_the_script(cli, refused, edit):
    script = (
        "from recochain import Chain, Filter\nCUTS = {'n': 1}\nclass Cut(Filter):\n"
        "    def exec(self, chunk): return chunk['Event']['entry'] > CUTS['n']\n"
        "chain = Chain([Cut()])\n"
    )
    Path("cut.py").write_text(script)
    cli("run", "cut.py", SPLIT, "-o", "out/")
    Path("cut.py").write_text(script + edit)
    assert "chain.Cut.code" in refused("run", "cut.py", SPLIT, "-o", "out/", "--resume")


def test_a_part_with_other_values_is_not_merged_and_is_redone(cli, refused):
    command = ("run", "cee-digi", SPLIT, "-o", "out/", "--part-events", 50)
    cli(*command)
    events, parts = branches("out"), sorted(Path("out").glob("part-*"))
    assert len(parts) == 4
    content = bytearray(parts[2].read_bytes())
    key = uproot.open(parts[2])["events"]["ETofHit_time"].basket_key(0)
    content[key.fSeekKey + key.fNbytes // 2] ^= 1
    parts[2].write_bytes(content)
    assert "part-00002" in refused("merge", "out", "-o", "all.root")
    shutil.copy(parts[0], parts[1])
    assert "not the file that was written there" in refused("merge", "out", "-o", "all.root")
    assert "100 events were already done" in cli(*command, "--resume")
    assert_same(branches("out"), events)
