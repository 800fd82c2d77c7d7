import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mpd_tasks import ElectronPID, import_tmva
from support import FIXTURES

READER = pd.read_csv(FIXTURES / "tmva" / "reader.tsv.gz", sep="\t")
TRACKS = READER.iloc[:, :5].astype(np.float32)
REFUSED = {
    "bdt_fisher": "Fisher cuts",
    "bdt_preselection": "DoPreselection",
    "mlp_diverged": "training failed",
    "fisher": "the method Fisher",
}


def assert_close(score, expected):
    assert_allclose(score, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in READER.columns[5:] if name not in REFUSED])
def test_scores_are_the_readers(weights, scored, name):
    import_tmva(weights(name), "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    assert_close(scored(TRACKS), READER[name])
    assert_close(scored(TRACKS[:1]), READER[name][:1])
    assert len(scored(TRACKS[:0])) == 0


@pytest.mark.parametrize("name", ["bdt_ada", "bdt_chain", "mlp_relu", "mlp_gauss"])
def test_only_the_named_column_may_be_missing(cli, weights, scored, name):
    cli("import-tmva", weights(name), "-o", "m.onnx", "--missing", "beta=-1")
    tracks, expected = TRACKS.replace(-1, np.nan), READER[name].copy()
    tracks.loc[0, "p"], tracks.loc[1, "beta"], tracks.loc[2, "eta"] = np.nan, -np.inf, np.inf
    expected[:3] = np.nan
    assert_close(scored(tracks), expected)
    import_tmva(weights(name), "m.onnx", overwrite=True)
    assert_close(scored(tracks), expected.where(tracks["beta"].notna()))


def test_an_expression_without_a_value_gives_nan(weights, scored):
    import_tmva(weights("bdt_grad", {'"log(beta)"': '"TMath::Log(beta)"'}), "m.onnx")
    assert_close(scored(TRACKS), READER["bdt_grad"].where(TRACKS["beta"] > 0))


def test_each_interval_has_its_file(cli, weights, scored):
    names = "mlp_gauss", "bdt_ada", "bdt_deep"
    asked = "--momentum", "pt", "--intervals", "0.2,0.5,1,2"
    cli("import-tmva", *map(weights, names), "-o", "m.onnx", *asked)
    pt = np.resize([0.1, 0.3, 0.5, 0.9, 1, 7, np.nan, -np.inf], len(TRACKS))
    chosen = [pt == -np.inf, pt < 0.5, pt < 1, pt >= 1]
    expected = np.select(chosen, [np.nan, *(READER[name] for name in names)], np.nan)
    assert_close(scored(TRACKS.assign(pt=pt)), expected)
    assert_close(scored(TRACKS.assign(pt=pt)[:1]), expected[:1])


def test_a_column_is_needed_only_in_the_intervals_that_read_it(weights, scored):
    files = weights("bdt_ada"), weights("bdt_grad", {'"abs(eta)"': '"abs(ecal)"'})
    import_tmva(files, "m.onnx", intervals=[0, 1, 5])
    assert_close(scored(TRACKS.assign(ecal=np.nan)), READER["bdt_ada"].where(TRACKS["p"] < 1))


def test_the_card_tells_the_origin_and_nothing_private(weights):
    file = weights("bdt_grad", {'"Creator" value="-"': '"Creator" value="somebody"'})
    card = import_tmva(Path(file).resolve(), "m.onnx")
    assert (card.kind, list(card.inputs)) == ("tmva-bdt", list(TRACKS))
    assert card.inputs["p"] is None
    assert (card.inputs["nHits"].smallest, card.inputs["nHits"].largest) == (10, 52)
    (origin,) = card.training["imported_from"]
    assert (origin["file"], origin["options"]["BoostType"]) == (file, "Grad")
    assert b"somebody" not in Path("m.onnx").read_bytes()
    selected = ElectronPID(model="m.onnx", threshold=-0.3).predict(TRACKS)["selected"]
    assert_array_equal(selected, READER["bdt_grad"] >= -0.3)


def test_torch_is_not_needed(weights):
    code = f"import sys, mpd_tasks; mpd_tasks.import_tmva('{weights('mlp_tanh')}', 'm.onnx')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("name", "edits", "message"),
    [
        *((name, {}, message) for name, message in REFUSED.items()),
        ("bdt_ada", {'"Classification"': '"Regression"'}, "is a regression model"),
        ("bdt_ada", {'"Classification"': '"Multiclass"'}, "is a multiclass model"),
        ("bdt_ada", {">AdaBoost<": ">AdaBoostR2<"}, "BoostType=AdaBoostR2"),
        ("bdt_ada", {"</MethodSetup>": ""}, "damaged or not XML"),
        ("bdt_ada", {"<MethodSetup": "<!DOCTYPE a><MethodSetup"}, "DOCTYPE"),
        ("bdt_ada", {"<MethodSetup": "<a", "</MethodSetup": "</a"}, "not a TMVA weight file"),
        ("bdt_ada", {'NTrees="6"': 'NTrees="7"'}, "NTrees is 7, but there are 6"),
        ("bdt_ada", {'IVar="': 'IVar="1'}, "cuts on variable"),
        ("bdt_ada", {'pos="l"': 'pos="r"'}, "damaged"),
        ("bdt_ada", {' Cut="': ' Cut="x'}, "the Cut of a Node is not a number"),
        ("bdt_ada", {'Expression="p"': 'Expression="Sum$(p)"'}, "'$' in the variable 'Sum$(p)'"),
        ("bdt_ada", {'Expression="p"': 'Expression="score"'}, "cannot be called score"),
        ("mlp_tanh", {">tanh<": ">swish<"}, "NeuronType=swish"),
        ("mlp_tanh", {'"Normalize"': '"Whiten"'}, "the transform Whiten"),
        ("mlp_tanh", {'Input Type="Variable"': 'Input Type="Spectator"'}, "the spectator p"),
        ("mlp_tanh", {"</Neuron>": "1</Neuron>"}, "6 numbers in place of 5"),
    ],
)
def test_what_cannot_be_imported_is_named(refused, weights, name, edits, message):
    assert message in refused("import-tmva", weights(name, edits), "-o", "m.onnx")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("other.xml --intervals 0,1,2", "other.xml does not exist"),
        ("bdt_ada.xml", "needs 3 edges"),
        ("--intervals 0,1,2", "needs 2 edges"),
        ("--intervals 1,0", "must rise"),
        ("--missing Beta=-1", "did you mean 'beta'"),
        ("--missing beta=-999", "so its mark was not -999"),
        ("--missing beta=nan", "missing.beta"),
        ("--missing beta=-1 --missing beta=0", "only one number"),
    ],
)
def test_wrong_options_are_refused(refused, weights, arguments, message):
    assert message in refused("import-tmva", weights("bdt_ada"), *arguments.split(), "-o", "m.onnx")


def test_a_huge_file_is_not_read_and_a_model_is_not_replaced(refused, weights):
    Path("old.onnx").touch()
    file = weights("bdt_ada")
    assert "exists" in refused("import-tmva", file, "-o", "old.onnx")
    os.truncate(file, 2**28 + 1)
    assert "over 256 MB" in refused("import-tmva", file, "-o", "m.onnx")
