"""The examples that train, at a tiny size. Their calls reach the real library."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cee_tasks
import mpd_tasks
import recochain
from support import DATA, REPOSITORY, UU, assert_same, branches


@pytest.fixture(autouse=True)
def _one_core_and_no_drawing(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs a script, and returns what it printed."""

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(REPOSITORY / "examples" / script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def shrink(monkeypatch):
    """Overrides some of a function's options, and passes on all the others."""

    def patch(package, name, **small):
        real = getattr(package, name)
        monkeypatch.setattr(package, name, lambda *given, **own: real(*given, **own | small))

    return patch


@pytest.mark.usefixtures("no_export")
def test_the_centrality_example_equals_its_command(example, shrink, cli):
    shrink(cee_tasks, "train_centrality", epochs=3)
    assert "MAE on the test events" in example("cee_centrality.py")
    cli("run", "cee-reco", UU, "--model", "b.onnx", "-j", 2, "-o", "command.root")
    assert_same(branches("reco.root"), branches("command.root"))


@pytest.mark.usefixtures("no_export")
def test_table_1_and_then_the_bundled_centrality_model(example, shrink, monkeypatch):
    # Spawned processes would lack these patches, and each import torch.
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    shrink(cee_tasks, "simulate_cee", projectile="Ca", target="Ca")
    sizes = ("--events", 70, "--masked-events", 70, "--curve", "--minutes", 1e-9, "-j", 1)
    printed = example("cee_table1.py", "study", *sizes)
    assert printed.count("trained ") == 8
    assert printed.count("| gat-hit | 70 |") == 3
    assert "| 0.269, 0.108, 0.987 |" in printed

    shrink(cee_tasks, "simulate_cee", n_events=70)
    shrink(cee_tasks, "train_centrality", epochs=1)
    assert "MAE on the test events" in example("cee_uu_500.py", "study")
    card = recochain.inspect("study/cee-uu-500.onnx")["card"]
    assert len(card["metrics"]["model_dependence"]) == 2
    assert not any(Path(each["path"]).is_absolute() for each in card["training"]["inputs"])


def test_the_mpd_study(example, shrink, monkeypatch):
    real = recochain.UrqmdSource

    def stored_collisions(**options):
        real(**options)  # checks them
        return recochain.GeneratorSource(DATA / "bibi_urqmd.root")

    monkeypatch.setattr(recochain, "UrqmdSource", stored_collisions)
    shrink(mpd_tasks, "simulate_mpd", reuse=1)
    shrink(mpd_tasks, "train_eid", epochs=1)
    printed = example("mpd_study.py", "study")
    models = [path.stem for path in Path("study").glob("*.onnx")]
    assert len(models) == 7 and all(name in printed for name in models)
    assert Path("study/bundled/report.html").exists()
