import os
import signal
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import recochain
from recochain import ConfigurationError, TaskError
from support import DATA, SPLIT, UU, assert_same, branches, wait_for

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A scheduler and two workers on loopback, as separate programs in a folder of their own."""
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    shared = ["--scheduler-file", str(file), "--host", "127.0.0.1", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    programs = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *shared],
            cwd=folder,
            env=environment,
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        for command in (
            ["scheduler", "--port", "0"],
            ["worker", "--nworkers", "2", "--nthreads", "1"],
        )
    ]
    try:
        with distributed.Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client
    finally:
        for program in programs:
            os.killpg(program.pid, signal.SIGKILL)
            program.wait()


def worker_pids(client):
    return set(client.run(os.getpid).values())


@pytest.mark.parametrize("output", ["out/", "out.root"])
def test_a_steering_script_runs_on_the_workers(cli, client, as_unbroken, output):
    inputs = [os.path.relpath(file) for file in (SPLIT, UU)]
    address = client.scheduler.address
    cli("run", "job/steering.py", *inputs, "-o", output, "--chunk", 100, "--scheduler", address)
    used = {int(file.read_text()) for file in Path().glob("seen-*")}
    assert used <= {int(file.name[9:]) for file in Path().glob("finished-*")} <= worker_pids(client)
    as_unbroken(output, inputs)


def test_simulation_runs_on_the_workers(cli, client):
    for command in (
        ("cee", "-n", 4, "--system", "C+C"),
        ("mpd", "--input", DATA / "bibi_urqmd.root", "-n", 4, "--reuse", 2),
    ):
        command = ("simulate", *command, "--seed", 3, "--overwrite")
        cli(*command, "-o", "local.root")
        cli(*command, "-o", "out/", "--scheduler", client.scheduler_file)
        assert_same(branches("out"), branches("local.root"))


def test_a_failure_on_a_worker_has_its_address_and_traceback(client, chain):
    Path("fail-120").touch()
    with pytest.raises(
        TaskError, match=r"Witness failed .*a_split\.root, entries 120:140"
    ) as caught:
        chain.run(SPLIT, chunk=20, executor=client)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert "steering.py" in "".join(traceback.format_exception(caught.value))


def test_a_worker_with_other_files_is_refused(client, monkeypatch):
    monkeypatch.setattr(recochain, "__version__", "0.0.1")
    with pytest.raises(ConfigurationError, match=r"differ in versions\.recochain"):
        recochain.Chain().run(SPLIT, executor=client)


def test_the_run_outlives_a_worker_that_is_killed(client, chain, as_unbroken):
    Path("hang-100").touch()
    with ThreadPoolExecutor() as background:
        run = background.submit(chain.run, SPLIT, "out/", chunk=20, executor=client)
        wait_for(lambda: Path("seen-100").exists() and Path("seen-100").read_text())
        victim = int(Path("seen-100").read_text())
        assert victim in worker_pids(client)
        os.kill(victim, signal.SIGKILL)
        Path("hang-100").unlink()
        assert run.result().events_read == 200
    assert int(Path("seen-100").read_text()) != victim
    as_unbroken("out")


def test_events_that_kill_every_worker_are_named(client, chain):
    Path("die-0").touch()
    with pytest.raises(
        TaskError, match=r"each worker that took .*a_split\.root, entries 0:200 died"
    ):
        chain.run(SPLIT, "out/", executor=client)


def test_a_wrong_cluster_is_refused(refused, monkeypatch):
    monkeypatch.setattr("recochain.engine.cluster._CONNECT_SECONDS", 0.2)
    command = ("run", "cee-digi", SPLIT, "-o", "out/", "--scheduler")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "no Dask scheduler answers" in refused(*command, address)
        assert "leave out -j" in refused(*command, address, "-j", 2)
    assert "does not exist" in refused(*command, "none.json")
    with pytest.raises(ConfigurationError, match="give a Dask client"):
        recochain.Chain().run(SPLIT, executor=ThreadPoolExecutor())
