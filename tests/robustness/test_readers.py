"""A damaged text file is read, or refused on one line. RECOCHAIN_EXAMPLES=5000 searches further."""

import gzip
import os
import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cee_tasks.reco.calibration import load_calibration
from mpd_tasks import import_tmva
from recochain import Chain, GeneratorSource, InputError
from recochain.descriptions import load_description
from recochain.errors import RecochainError
from recochain.io.files import open_file
from recochain.io.inputs import Input, expand
from recochain.models.model import Model
from recochain.strips.wall import Wall
from support import FIXTURES, write_tree

# A warning would be a second line, and mostly means that a number was mangled.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
examples = settings(max_examples=int(os.environ.get("RECOCHAIN_EXAMPLES", "40")))

URQMD = 2 * (
    b"""UQMD version: 30400 1000 30400 output_file 14
projectile: (mass, char) 238 92 target: (mass, char) 197 79
transformation betas (NN,lab,pro) 0.0 0.4587 -0.4587
impact_parameter_real/min/max(fm): 3.5 0.00 14.00
equation_of_state: 0 E_lab(GeV/u): 0.5000E+00
event# 1 total_time(fm/c): 200 Delta(t)_O(fm/c): 200.0
pvec: r0 rx ry rz p0 px py pz m ityp
2 200
12 3 0 0 0 0 0 0
200 1 2 3 0.106D+01-0.1E+00-0.2E+00 0.44 0.938 1 1 1 7 3 20
200 1 2 3 0.2 0.1 0.0 0.1 0.138 101 -2 -1 7 1 20
"""
)
OSCAR = b"""#!ASCII particle_lists t x y z mass p0 px py pz pdg charge ncoll time_last_coll
# Units: fm fm fm fm GeV GeV GeV GeV GeV none e none fm
# event 0 ensemble 0 in 1
0 1 2 3 0.938 1.0 0.1 0.2 0.3 2112 0 0 0
# event 0 ensemble 0 out 2
200 1 2 3 0.938 1.0 0.1 0.2 0.3 2212 1 3 20
200 1 2 3 0.138 0.4 0.1 0.2 0.3 211 1 1 10
# event 0 ensemble 0 end 0 impact 2.500 scattering_projectile_target yes
# event 1 ensemble 0 end 0 impact 14.000 scattering_projectile_target no
"""
OSC1997A = b"""OSC1997A
final_id_p_x
UrQMD 3.4 (238, 92)+(197, 79) lab 0.5000E+00 1
7 2 4.5 1.25
1 2212 0.1 0.2 0.3 1.01 0.938 1 2 3 4
2 -211 0.1 0.0 0.0 0.17 0.138 1 2 3 4
"""
TABLE = b"event,b,A,Z,px,py,pz\n1,2.5,4,2,0.5,0,4\n1,2.5,0,-1,0,0,0.125\n2,7,1,1,0,0,1.5\n"
SPACED = b"# title\nevent pdg px py pz\n1 2212 0.5 0 4\n1 -211 0,5 0 1D0\n2 1000010020 0 0 1.5\n"
GENERATED = {"urqmd": URQMD, "oscar": OSCAR, "osc": OSC1997A, "table": TABLE, "spaced": SPACED}
TRACKS = b'# run 1\np,dedx,n_hits,note\n0.5,1.25,30,"a, b"\n1.5,,41,c\n2.5,NA,12,d\n'
SEMICOLONS = b"sep=;\np;dedx\nGeV;keV\n0,5;1,25\n1,5;true\n"
WALL = b"""format = 1
target = [0.0, 0.0, 0.0]
rows = 2
modules = [{x = 0.0, y = 0.0, z = 265.0, strips = 2}]
[strip]
direction = "x"
length = 48.0
pitch = 1.7
sensitive_width = 1.5
signal_speed = 16.0
"""
PARAMETERS = b"""[CeeETofDigiPar]
// a comment
FittedOn: Text_t foreign
NRows: Int_t 2
SignalVelocity: Double_t 16.0
DeadChannels: Int_t 1
ChannelDelay: Double_t \\
  0.1 0.2 \\
  0.3 0.4
####
"""
LIST = b"# files\na.root\n'b.root'\n*.root\nb.root:events\n"

NUMBERS = [b"nan", b"inf", b"-inf", b"1e999", b"1e200", b"1e38", b"1e-45", b"1e-999", b"0", b"-1"]
NUMBERS += [b"0.5", b"1", b"70000", b"2147483648", b"9" * 20, b"9" * 400, b"9" * 5000, b"1_0"]
NUMBERS += ["\N{ARABIC-INDIC DIGIT THREE}".encode(), "\N{SUPERSCRIPT TWO}".encode()]
JUNK = [b"", b"\xff\xfe", b"\xc3", b"\xef\xbb\xbf", b"&#10;", b"[" * 2000, b"(" * 900, b"true"]
JUNK += [bytes([each]) for each in b"\0\r\n\t\x0c \"'#,;*[]\\<=-."]
_NUMBER = rb"(?<![\w.])-?\d[\d.]*(?:[eED][-+]?\d+)?"
_UNITS = (rb".*\n", rb"[\w.+-]+", rb"(?s).", _NUMBER, _NUMBER, _NUMBER)


@st.composite
def damaged(draw, content):
    """With a few lines, words, bytes or numbers dropped, doubled, swapped, replaced or cut."""
    for _ in range(draw(st.integers(1, 3))):
        unit = draw(st.sampled_from(_UNITS))
        spans = [match.span() for match in re.finditer(unit, content)] or [(0, 0)]
        (a, b), (c, d) = sorted(draw(st.sampled_from(spans)) for _ in range(2))
        if unit == _NUMBER:
            a, b = draw(st.sampled_from([(a, b), (c, d)]))
            content = content[:a] + draw(st.sampled_from(NUMBERS)) + content[b:]
            continue
        odd = draw(st.sampled_from(JUNK + NUMBERS))
        changes = [
            content[:c] + content[d:],
            content[:b] + content[a:],
            content[:a] + content[c:d] + content[b:c] + content[a:b] + content[d:],
            content[:a] + odd + content[b:],
            content[:c] + odd + content[c:],
            content[:c],
        ]
        content = changes[draw(st.integers(0, len(changes) - 1))]
    return content


def saved(name, content):
    Path(name).write_bytes(content)
    return name


def generated(content, name="events.dat"):
    for chunk in Chain(keep=["Particle"]).iterate(GeneratorSource(saved(name, content))):
        assert np.isfinite(chunk["Particle"]["px"]).all()


def tracks(content):
    file = open_file(Input(saved("tracks.csv", content)))
    for leaf in (leaf for group in file.layout.loose for leaf in group.readable.values()):
        assert len(leaf.read(0, file.n_events)[0]) == file.n_events
    file.close()


def listed(content):
    expand([saved(name, content) for name in ("a.root", "b.root", "files.list")][-1])


def geometry(content):
    return load_description(Wall, saved("wall.toml", content))


def calibration(content):
    load_calibration(saved("delays.par", content), geometry(WALL))


def tmva(content):
    import_tmva(saved("weights.xml", content), "m.onnx", overwrite=True)
    model = Model("m.onnx")
    assert model.run(dict.fromkeys(model.inputs, np.ones(2, np.float32)))["score"].shape == (2,)


def weights(name):
    """Without the options at their defaults, so that most changes hit what is read."""
    content = gzip.decompress((FIXTURES / "tmva" / f"{name}.xml.gz").read_bytes())
    content = re.sub(rb'.*modified="No".*\n', b"", content)
    trees = re.findall(rb"(?s) *<BinaryTree.*?</BinaryTree>\n", content)
    return re.sub(rb'NTrees="\d+"', b'NTrees="2"', content.replace(b"".join(trees[2:]), b""))


def with_formula(formula):
    attribute = b"Expression=" + quoteattr(formula).encode()
    return re.sub(rb'Expression="[^"]*"', lambda _: attribute, weights("mlp_sigmoid"), count=1)


def reads_or_refuses(read, *arguments):
    try:
        read(*arguments)
    except RecochainError as error:
        assert "\n" not in str(error)


CASES = {
    **{name: (generated, content) for name, content in GENERATED.items()},
    "csv": (tracks, TRACKS),
    "semicolons": (tracks, SEMICOLONS),
    "list": (listed, LIST),
    "geometry": (geometry, WALL),
    "parameters": (calibration, PARAMETERS),
    **{n: (tmva, weights(n)) for n in ("bdt_ada", "bdt_chain", "mlp_subset", "mlp_gauss")},
}


@pytest.mark.parametrize("case", CASES)
def test_a_damaged_file_is_read_or_refused(case):
    read, content = CASES[case]
    read(content)

    @examples
    @given(damaged(content))
    def check(changed):
        reads_or_refuses(read, changed)

    check()


@examples
@given(damaged(gzip.compress(URQMD, mtime=0)))
def test_a_damaged_archive_is_read_or_refused(content):
    reads_or_refuses(generated, content, "events.dat.gz")


_SIGNS = st.sampled_from(["+", "-", "*", "/", "^", "<", "==", "&&", "||", "?p:", ",", "%", ""])
_CALLS = st.sampled_from(["", "-", "!", "log", "sqrt", "atan", "pow", "TMath::ATan2", "max", "f"])
FORMULAS = st.recursive(
    st.sampled_from(["p", "score", "a.b[0]", "pi", "0", "1e999", "1e-999", "9" * 400, "2.5"]),
    lambda inner: (
        st.tuples(inner, _SIGNS, inner).map("".join) | st.builds("{}({})".format, _CALLS, inner)
    ),
    max_leaves=6,
)


@examples
@given(FORMULAS | damaged(b"p>1.5 ? log(p)^2 : atan2(dedx,-3)").map(lambda b: b.decode("latin-1")))
def test_a_formula_is_imported_or_refused(formula):
    reads_or_refuses(tmva, with_formula(formula))


@pytest.mark.parametrize(
    ("case", "old", "new", "message"),
    [
        ("urqmd", b"197 79", b"1e999 79", "target is inf"),
        ("urqmd", b"\n12 3", b"\n" + b"9" * 400 + b" 3", "collisions is inf"),
        ("urqmd", b"2 200", b"9" * 5000 + b" 200", "the limit is 1,000,000"),
        ("urqmd", b"event# 1", b"event# 1e200", "number is 1e\\+200"),
        ("urqmd", b"0.44", b"1e200", "pz is 1e\\+200, which is too large"),
        ("urqmd", b"7 3 20", b"7 70000 20", "collisions is 70000"),
        ("oscar", b"out 2", b"out " + b"9" * 5000, "the limit is 1,000,000"),
        ("oscar", b"event 1", b"event " + b"9" * 400, "number is inf"),
        ("oscar", b"2212 1 3", b"2212 0.9 3", "charge is 0.9, which is no whole number"),
        ("oscar", b"0.138 0.4", b"0.138 0", "not a finite number"),
        ("osc", b"(238", b"(" + b"9" * 400, "projectile is inf"),
        ("osc", b"7 2 4.5", b"7 2.5 4.5", "has 2.5 particles"),
        ("table", b"\n2,7", b"\nnan,7", "number is nan"),
        ("table", b"\n2,7", b"\n1.5,7", "number is 1.5"),
        ("table", b"\n2,7", b"\n2,1e200", "b is 1e\\+200"),
        ("list", b"*.root", b"*", "names the list"),
        ("list", b"*.root", b"**.root", "line 4"),
        ("list", b"*.root", b"nothing://*.root", "line 4"),
        ("list", b"*.root", "\N{CYRILLIC SMALL LETTER YA}".encode() * 200, "line 4"),
        ("geometry", b"48.0", b"9" * 5000, "not TOML"),
        ("parameters", b"Int_t 1", b"Int_t " + b"9" * 20, "too large"),
        ("bdt_ada", b'Method="BDT', b'Method="B&#10;DT', "the method B DT"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_what_once_ended_in_a_traceback_or_a_mangled_number(case, old, new, message):
    read, content = CASES[case]
    assert old in content
    with pytest.raises(InputError, match=message):
        read(content.replace(old, new, 1))


@pytest.mark.parametrize("count", [1.5, 2**40])
def test_a_generators_tree_is_held_to_the_headers_types(count):
    rows = {name: ak.Array([[211]]) for name in ("pdg", "px", "py", "pz")}
    path = write_tree("events.root", rows | {"count": np.array([count])})
    with pytest.raises(InputError, match=r"collisions is .*, which is no int32"):
        Chain().run(GeneratorSource(path, mapping={"Event.collisions": "count"}))
