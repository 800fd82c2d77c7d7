import json
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from numpy.testing import assert_allclose

from mpd_tasks import ElectronPID, import_onnx
from recochain.errors import InputError
from support import FIXTURES

EXPORTS = FIXTURES / "onnx"
EXPECTED = dict(np.load(EXPORTS / "expected.npz"))
NAMES = ["p", "n_hits", "dedx", "beta"]
FEATURES = "--features", ",".join(NAMES)
WHOLE, GAPPY = (dict(zip(NAMES, EXPECTED[name].T, strict=True)) for name in ("whole", "gappy"))


def written(graph, opset=15):
    header = f'<ir_version: 8, opset_import: ["" : {opset}]> own '
    onnx.save(onnx.parser.parse_model(header + graph), "own.onnx")
    return "own.onnx"


@pytest.mark.parametrize(
    ("name", "tracks", "options"),
    [
        *((name, WHOLE, "") for name in ("forest", "boosting", "double", "named", "torch")),
        *((name, GAPPY, "") for name in ("imputed", "xgboost", "lightgbm", "hipe4ml")),
        ("neighbours", WHOLE, ""),
        ("hipe4ml_species", GAPPY, "--signal-class 1"),
        ("species", WHOLE, "--signal-class electron"),
        ("torch_logit", WHOLE, "--scores-are logits"),
        ("torch_two_logits", WHOLE, "--scores-are logits --signal-class 1"),
    ],
)
def test_scores_are_the_librarys(cli, scored, name, tracks, options):
    cli("import-onnx", EXPORTS / f"{name}.onnx", *FEATURES, *options.split(), "-o", "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    for rows in 100, 1, 0:
        found = scored({column: values[:rows] for column, values in tracks.items()})
        assert_allclose(found, EXPECTED[name][:rows], atol=1e-6)
    assert np.isnan(scored(tracks | {"dedx": np.full(100, np.inf)})).all()


# The forest was trained with NaN, but its exporter drops the rule for it.
@pytest.mark.parametrize("name", ["boosting", "forest_nan", "torch"])
def test_nan_gives_nan_without_a_rule_or_a_mark(scored, name):
    import_onnx(EXPORTS / f"{name}.onnx", "m.onnx", features=NAMES)
    assert_allclose(scored(GAPPY), EXPECTED[name] + 0 * GAPPY["beta"], atol=1e-6)
    marked = scored(GAPPY | {"beta": np.nan_to_num(GAPPY["beta"], nan=-1)})
    import_onnx(EXPORTS / f"{name}.onnx", "m.onnx", features=NAMES, missing=-1, overwrite=True)
    assert_allclose(scored(GAPPY), marked)


@pytest.mark.parametrize("features", [None, NAMES[::-1], ["mom", "n_hits", "dEdx", "beta"]])
def test_named_inputs_bind_by_name_or_are_renamed_in_order(scored, features):
    import_onnx(EXPORTS / "named.onnx", "m.onnx", features=features)
    tracks = WHOLE | {"mom": WHOLE["p"], "dEdx": WHOLE["dedx"]}
    assert_allclose(scored(tracks), EXPECTED["named"], atol=1e-6)


def test_weights_in_a_second_file_are_taken_in(cli, refused, scored):
    outside = {"save_as_external_data": True, "location": "own.data", "size_threshold": 0}
    onnx.save(onnx.load(EXPORTS / "torch.onnx"), "own.onnx", **outside)
    import_onnx("own.onnx", "m.onnx", features=NAMES)
    Path("own.data").unlink()
    assert_allclose(scored(WHOLE), EXPECTED["torch"], atol=1e-6)
    assert "own.onnx" in json.dumps(json.loads(cli("inspect", "m.onnx", "--json")))
    assert "lacks its data file" in refused("import-onnx", "own.onnx", *FEATURES, "-o", "n.onnx")


@pytest.mark.parametrize("opset", [7, 21])
def test_one_of_several_outputs_must_be_named(refused, scored, opset):
    file = written("(float[N] p) => (float[N] a, float[N] b) {a = Sigmoid(p) b = Neg(p)}", opset)
    assert "(score_output=): a, b" in refused("import-onnx", file, "-o", "m.onnx")
    import_onnx(file, "m.onnx", score_output="b", scores_are="raw")
    assert_allclose(scored(WHOLE), -WHOLE["p"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xgboost", "", "does not name its columns"),
        ("xgboost", "--features a,b,c", "takes 4 features, but --features has 3"),
        ("xgboost", "--features a,b,c,c", "each once"),
        ("named", "--features n_hits,mom,dedx,beta", "must keep their order"),
        ("species", "--features a,b,c,d", "(signal_class=): electron, kaon, pion"),
        ("hipe4ml_species", "--features a,b,c,d --signal-class 3", "(signal_class=): 0, 1, 2"),
        ("torch_two_logits", "--features a,b,c,d --scores-are logits", "(signal_class=): 0, 1"),
        ("torch_logit", "--features a,b,c,d", "is not a probability"),
    ],
)
def test_it_asks_and_does_not_guess(refused, name, options, message):
    file = EXPORTS / f"{name}.onnx"
    assert message in refused("import-onnx", file, *options.split(), "-o", "m.onnx")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("(float[N] p) => (float[N] a) {a = Softmax(p)}", "each track by itself"),
        ("(float[N] p) => (float[N] a) {a = Unheard(p)}", "does not run"),
        ("(float[N] p) => (bool[N] a) {a = IsNaN(p)}", "only labels"),
        ("(string[N] p) => (string[N] a) {a = Identity(p)}", "is not numbers"),
    ],
)
def test_other_graphs_are_refused(refused, graph, message):
    assert message in refused("import-onnx", written(graph), "-o", "m.onnx")


def test_files_of_the_wrong_kind_are_refused(refused):
    with pytest.raises(InputError, match="recochain import-onnx"):
        ElectronPID(model=EXPORTS / "xgboost.onnx").predict(WHOLE)
    import_onnx(EXPORTS / "named.onnx", "m.onnx")
    assert "has a card already" in refused("import-onnx", "m.onnx", "-o", "n.onnx")
    for size in 0, 500:
        Path("cut.onnx").write_bytes(Path("m.onnx").read_bytes()[:size])
        assert "damaged or not ONNX" in refused("import-onnx", "cut.onnx", "-o", "n.onnx")
