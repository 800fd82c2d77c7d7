from pathlib import Path

import pytest

from recochain import InputError
from recochain.io.fairpar import format_container, read_parameters
from support import PAR


def test_the_file_that_fairroot_wrote():
    values = read_parameters(PAR)["CeeETofDigiPar"]
    delays = values["ChannelDelay"]
    assert (len(delays), delays[0], delays[-1]) == (1344, 0.3815, 4.1548)
    assert values["ClusterSizeProb"] == [0.6, 0.3, 0.1]
    assert sum(values["StripsPerModule"]) == 672
    assert values["GeoTag"] == "etof made-up v1"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"  \n\n"),
        lambda text: text.replace(b"  ", b"\t"),
        lambda text: b"Calibration of May \xb5s\n" + text.replace(b"Double_t", b"double_t"),
        lambda text: text.replace(b" 16 \n", b" 16 // cm/ns\n"),
    ],
)
def test_other_ways_to_save_it(change):
    Path("saved.par").write_bytes(change(PAR.read_bytes()))
    assert read_parameters("saved.par") == read_parameters(PAR)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[A]\nx: Double_t 1,5", "line 2.*decimal point"),
        ("[A]\nx: Double_t 1 2\n3 4", "line 3.*backslash"),
        ("[A]\nx: Int_t 1\nx: Int_t 2", "twice"),
        ("[A]\n# remark\nx: Int_t 1", "outside any container"),
        ("1 2 3", "no .Container."),
    ],
)
def test_mistakes_are_named(text, message):
    Path("bad.par").write_text(text)
    with pytest.raises(InputError, match=message):
        read_parameters("bad.par")


def test_what_is_written_reads_back():
    values = {"Tag": "made up", "One": [3], "Many": [n / 7 for n in range(25)], "Tiny": [1e-20]}
    text = format_container("A", values | {"Empty": []})
    assert "One:  Int_t  3\n" in text
    Path("written.par").write_text(text)
    assert read_parameters("written.par") == {"A": values}
