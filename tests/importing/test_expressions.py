import re

import numpy as np
import pandas as pd
import pytest

from recochain.errors import InputError
from recochain.models.builder import Builder
from recochain.models.model import Graph
from recochain.tmva.expressions import Expression
from support import FIXTURES


def test_values_are_those_of_root():
    table = pd.read_csv(FIXTURES / "tmva" / "formulas.tsv.gz", sep="\t").astype(np.float32)
    graph, texts = Builder(table.columns[:5]), table.columns[5:]
    model = graph.finish({text: Expression(text).of(graph.inputs) for text in texts})
    found = Graph(model.SerializeToString()).run({n: table[n].to_numpy() for n in graph.inputs})
    for text in texts:
        np.testing.assert_allclose(found[text], table[text], rtol=2e-7, err_msg=text)


def test_members_and_elements_are_columns():
    assert Expression("track.p * cov[2] / track.p").columns == ["track.p", "cov[2]"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TMath::BesselI0(p)", "the function TMath::BesselI0"),
        ("open('file')", "the function open"),
        ("track.Pt()", "the function track.Pt"),
        ("log(p, 2)", "log with 2 arguments"),
        ("p % 2", "'%'"),
        ("p >> 2", "'>>'"),
        ("p^2^3", "'^'"),
        ("0 < p < 1", "'<'"),
        ("p[i]", "'['"),
        ("(p", "an open end"),
        ("1 + 2", "no column"),
        pytest.param("(" * 900 + "p" + ")" * 900, "too many brackets", id="deep"),
        pytest.param("p+" * 2000 + "p", "over 2000 characters", id="long"),
    ],
)
def test_the_rest_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=re.escape(f"uses {message}")):
        Expression(text)
