import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import recochain
from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, load_wall
from cee_tasks.evaluation.metrics import Outcome, classes, summary
from cee_tasks.evaluation.variations import Variation
from recochain.models.split import remember, share_seen
from support import EMPTY, UU, collect, write_tree


def metrics(folder="report"):
    return json.loads(Path(folder, "metrics.json").read_text())


def test_the_figures_are_those_of_a_run(cli, b_model):
    printed = cli("evaluate", b_model, "--on", UU, "--events", "1500:", "-o", "report")
    tasks = [Digitizer(), HitBuilder(), CentralityEstimator(model=b_model)]
    events = collect(tasks, UU, events=(1500, None))
    true, miss = events["Event"]["b"], events["Centrality"]["b"] - events["Event"]["b"]
    found = metrics()["models"]["b"]
    assert found["unweighted"]["mae"] == pytest.approx(abs(miss).mean(), rel=1e-4)
    assert found["unweighted"]["r2"] == pytest.approx(1 - (miss**2).mean() / true.var(), rel=1e-4)
    assert found["bdb"]["mse"] == pytest.approx(np.average(miss**2, weights=true), rel=0.1)
    assert metrics()["mae"] == found["flat"]["mae"]
    assert "trained on about" not in printed and found["share_seen_in_training"] == 0


def test_training_events_are_pointed_out_or_left_out(cli, b_model):
    assert "trained on about 6" in cli("evaluate", b_model, "--on", UU, "-o", "all")
    assert "trained on about 6" in Path("all/report.html").read_text()
    options = ("--held-out", "--events", ":1500", "-o", "report")
    assert "trained on" not in cli("evaluate", b_model, "--on", UU, *options)
    test = recochain.inspect(b_model)["card"]["metrics"]["test"]
    assert metrics()["models"]["b"]["events"] == test["events"]
    assert metrics()["mae"] == pytest.approx(test["mae"], rel=0.05)


def test_a_large_training_sample_is_recognised_too():
    uids = np.arange(1_000_000, dtype=np.uint64)
    remembered = remember(uids[:500_000])
    assert share_seen(remembered, uids) == pytest.approx(0.5, abs=0.02)
    assert share_seen(remembered, uids[1000:2000]) == 1
    assert share_seen(remembered, uids[500_000:]) == 0


def test_models_side_by_side_in_one_page(cli, simulated, kind_model):
    odd = "_<b>$\\frac$.onnx"
    for kind, path in (("gat-hit", odd), ("cnn-ps-fw", "ps.onnx")):
        shutil.copy(kind_model(kind), path)
    command = ("evaluate", "cee-uu-500", odd, "ps.onnx", "--on", simulated, "--variations")
    cli(*command, "--b-range", ":9", "--events", ":500", "-o", "report")
    page, models = Path("report/report.html").read_text(), metrics()["models"]
    assert set(re.findall(r"figures? (\d+)", page)) == {"7", "9", "10", "11"}
    assert "<b>" not in page and not re.search(r'(src|href)="(?!data:)', page)
    assert metrics()["b_range"][1] <= 9
    assert [each["kind"] for each in models.values()] == ["set", "gat-hit", "cnn-ps-fw"]
    assert "variations" in models["cee-uu-500"] and "variations" not in models["ps"]


def test_what_would_stop_a_run_is_reported_without_torch(b_model):
    command = ["evaluate", b_model, "--on", UU, "--set", "HitBuilder.calibration=none", "-o", "r"]
    script = (
        "import sys; from recochain.cli.main import execute\n"
        f"assert execute({list(map(str, command))}) == 0 and 'torch' not in sys.modules"
    )
    assert "would stop" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert metrics("r")["mae"] > 2


def test_several_inputs_follow_one_option_and_unanswered_events_are_counted(cli, b_model):
    hits = collect([Digitizer(), HitBuilder()], UU)["ETofHit"].slice(0, 100)
    for name, rows in (("full.root", hits), ("half.root", hits.where(hits.event_index < 50))):
        columns = {field: rows.to_awkward()[field] for field in rows.columns}
        write_tree(name, {"ETofHit": columns, "b": np.linspace(0, 12, 100)})
    printed = cli("evaluate", b_model, "--on", "full.root", "half.root", "-o", "report")
    assert "no estimate for 25%" in printed
    assert (metrics()["events"], metrics()["models"]["b"]["unanswered"]) == (150, 50)


def test_classes_count_reactions_and_are_left_out_where_the_sample_ends(simulated):
    def classes_of(folder, **options):
        found = recochain.evaluate("cee-uu-500", simulated, folder, **options)
        return found["models"]["cee-uu-500"]["classes"]

    whole, cut = classes_of("whole"), classes_of("cut", b_range=(0, 10))
    assert [each["share"] for each in whole] == pytest.approx([10] * 10, abs=3.5)
    assert [each["percentiles"][1] for each in cut] == [10, 20, 30]
    assert cut[0]["purity"] == pytest.approx(whole[0]["purity"], abs=0.02)


def test_bad_requests_are_refused(cli, refused, b_model, e_model):
    points = collect([], UU, keep=["ETofPoint"])["ETofPoint"].to_awkward()
    blind = write_tree("in.root", {"ETofPoint": {name: points[name] for name in points.fields}})

    def evaluate(*arguments):
        return refused("evaluate", *arguments, "-o", "report")

    assert "b is not set" in evaluate(b_model, "--on", blind)
    assert "no events" in evaluate(b_model, "--on", EMPTY)
    assert "no events" in evaluate(b_model, "--on", UU, "--b-range", "20:30")
    assert "lower limit" in evaluate(b_model, "--on", UU, "--b-range", "12:0")
    assert "more than once" in evaluate(b_model, "--on", UU, UU)
    assert "ElectronPID" in evaluate(b_model, e_model, "--on", UU)
    assert "cee-uu-500" in evaluate("missing.onnx", "--on", UU)
    cli("evaluate", b_model, "--on", UU, "--events", ":3", "-o", "report")
    assert "--overwrite" in evaluate(b_model, "--on", UU)


def test_the_errors_match_the_scatter_of_repeated_samples():
    rng = np.random.default_rng(0)

    def one_sample():
        true = 12 * rng.random(500)
        b = true + rng.normal(0, 0.7, 500)
        return summary(Outcome.of(true, true, {"b": b, "b_low": b - 0.7, "b_high": b + 0.7}))

    samples = [one_sample() for _ in range(400)]
    expected = {"mae": 0.7 * (2 / np.pi) ** 0.5, "mse": 0.49, "r2": 1 - 0.49 / 8, "coverage": 0.683}
    for name, value in expected.items():
        values, errors = np.array([(s[name], s[f"{name}_error"]) for s in samples]).T
        assert values.mean() == pytest.approx(value, abs=0.005)
        assert values.std() == pytest.approx(errors.mean(), rel=0.12)


def test_purity_counts_the_events_in_their_own_class():
    true = np.array([0.5, 0.5, 1.5, 1.5])
    b = np.array([0.5, 0.5, 0.5, 1.5])
    outcome = Outcome.of(true, np.array([1, 1, 2, 4]), dict.fromkeys(("b", "b_low", "b_high"), b))
    first, second, *_ = classes(outcome, np.arange(11))
    assert (first["share"], first["purity"], first["mean_b"], first["std_b"]) == (50, 0.5, 1, 0.5)
    assert first["true_b"][:4] == [0, 0.5, 0, 0.5] and second["purity"] == 1


def test_varied_hits_equal_those_of_a_worse_digitizer():
    def hits(resolution):
        return collect([Digitizer(time_resolution=resolution), HitBuilder()], UU)["ETofHit"]

    exact, rng = hits(0), np.random.default_rng(0)
    real, varied = hits(0.1), Variation(smearing=0.1).apply(exact, load_wall(), rng)
    for name in ("time", "x"):
        spreads = [np.median(abs(each[name] - exact[name])) for each in (real, varied)]
        assert spreads[0] == pytest.approx(spreads[1], rel=0.03)
    survivors = Variation(dead_channels=0.05).apply(exact, load_wall(), rng)
    assert len(survivors) / len(exact) == pytest.approx(0.95**2, abs=0.005)
