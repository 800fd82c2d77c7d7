# ruff: noqa: E501
import gzip
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from particle import PDGID

import recochain
from recochain import BoostToTarget, Chain, ConfigurationError, GeneratorSource, InputError
from recochain.generators.formats import lines, trees
from recochain.generators.formats.number_rows import parse_rows
from recochain.generators.formats.urqmd_codes import pdg_codes
from support import assert_same, branches, collect, write_tree

PROTON = " 0.20000000E+03 0.1E+01 0.2E+01 0.3E+01 0.106D+01-0.1E+00-0.2E+00 0.44E+00 0.938E+00 1 1 1 7 3 20"
PION = " 0.20000000E+03 0.1E+01 0.2E+01 0.3E+01 0.2E+00 0.1E+00 0.0E+00 0.1E+00 0.138E+00 101 -2 -1 7 1 20"


def f14(blocks, b=3.5, betas="0.0000000 0.4587 -0.4587", option_lines=7):
    header = f"""UQMD   version:       30400   1000  30400  output_file  14
projectile:  (mass, char)  238  92   target:  (mass, char)  197  79
transformation betas (NN,lab,pro)     {betas}
impact_parameter_real/min/max(fm):    {b}  0.00 14.00  total_cross_section(mbarn):    6157.52
equation_of_state:    0  E_lab(GeV/u): 0.5000E+00  sqrt(s)(GeV): 0.2111E+01  p_lab(GeV/u): 0.1090E+01
event#         1 random seed:       28085 (fixed)  total_time(fm/c):      200
"""
    header += "op  0    0    1*\n" * option_lines + "pvec: r0 rx ry rz p0 px py pz m ityp\n"
    return header + "".join(
        f"{len(rows)} 200\n 12 3 0 0 0 0 0 0\n" + "".join(f"{row}\n" for row in rows)
        for rows in blocks
    )


F14 = f14([[PROTON, PION]]) + f14([[]], b=13, option_lines=10) + f14([[PION] * 3, [PROTON]], b=5)
OSCAR = """#!ASCII particle_lists pdg pz py px
# Units: none GeV GeV GeV
# SMASH-3.2
# event 0 ensemble 0 in 1
2112 9 9 9
# event 0 ensemble 0 out 1
2112 8 8 8
# event 0 ensemble 1 out 1
211 0.3 0.2 0.1
# event 0 ensemble 0 out 2
2212 0.6 0.5 0.4
1000010020 1 0 0
# event 0 ensemble 0 end 0 impact   2.500 scattering_projectile_target yes
# event 0 ensemble 1 end 0 impact   2.500 scattering_projectile_target yes
# event 1 ensemble 0 end 0 impact  14.000 scattering_projectile_target no
"""
OSC1997A = """OSC1997A
final_id_p_x
 UrQMD 3.4 (238,    92)+(197,    79)  lab  0.5000E+00         1
   7   2   4.5   1.25
 1 2212 0.1 0.2 0.3 1.01 0.938 1 2 3 4
 2 -211 0.1 0.0 0.0 0.17 0.138 1 2 3 4
"""
TABLE = "event,b,A,Z,px,py,pz\n1,2.5,4,2,0.5,0,4\n1,2.5,1,0,0,0.25,1\n1,2.5,0,-1,0,0,0.125\n2,7,1,1,0,0,1.5\n"


def saved(text, name="events.dat"):
    content = text.encode() if isinstance(text, str) else text
    Path(name).write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)
    return name


def read(path, tasks=(), **options):
    return collect(tasks, GeneratorSource(path, **options), keep=["Particle"])


def frame(path, **options):
    return GeneratorSource(path, **options).schema("Particle").tags["frame"]


def test_urqmd_with_any_header_length_time_steps_and_fortran_numbers():
    events = read(saved(F14))
    assert events["Particle"].to_awkward()["pdg"].tolist() == [[2212, -211], [], [2212]]
    first = events["Particle"].to_awkward()[0, 0].tolist()
    assert first == pytest.approx(
        {
            "pdg": 2212,
            "px": -0.1,
            "py": -0.2,
            "pz": 0.44,
            "mass": 0.938,
            "charge": 1,
            "primary": True,
        }
        | {"energy": 1.06, "x": 1, "y": 2, "z": 3, "t": 200, "collisions": 3}
    )
    header = events["Event"]
    assert header["b"].tolist() == [3.5, 13, 5]
    assert (header["beam_energy"][0], header["projectile"][0], header["target"][0]) == (
        0.5,
        1000922380,
        1000791970,
    )
    assert frame("events.dat") == "nucleon-nucleon"
    assert frame(saved(f14([[]], betas="-0.4587 0.0000000 -0.758"))) == "target"


def test_oscar_takes_each_ensembles_last_block_and_marks_empty_events(cli):
    events = read(saved(OSCAR))
    particles = events["Particle"].to_awkward()
    assert particles["pdg"].tolist() == [[2212, 1000010020], [211], []]
    assert particles[0, 0][["px", "pz", "mass"]].tolist() == pytest.approx(
        {"px": 0.4, "pz": 0.6, "mass": 0.938272}
    )
    assert events["Event"]["b"].tolist() == [2.5, 2.5, 14]
    assert "events without a collision: 1" in cli("convert", "events.dat", "-o", "out.root")


def test_osc1997a():
    events = read(saved(OSC1997A))
    assert events["Particle"]["charge"].tolist() == [1, -1]
    assert [events["Event"][n][0] for n in ("number", "b", "reaction_plane", "beam_energy")] == [
        7,
        4.5,
        1.25,
        0.5,
    ]
    assert frame("events.dat") == "target"


@pytest.mark.parametrize("text", [F14, OSCAR, OSC1997A, TABLE])
def test_saving_a_file_otherwise_changes_nothing_not_even_uids(text, monkeypatch):
    recochain.convert(saved(text), "plain.root")
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 37)
    changed = b"\xef\xbb\xbf" + text.rstrip().replace("\n", "\r\n\r\n").encode()
    for path in (saved(text, "other.gz"), saved(changed, "windows.txt")):
        recochain.convert(path, "other.root", overwrite=True, chunk=1, workers=2)
        assert_same(branches("other.root"), branches("plain.root"))


def test_other_content_has_other_uids():
    uids = read([saved(F14), saved(F14.replace("-0.1E+00-", "-0.3E+00-"), "other.dat")])["Event"][
        "uid"
    ]
    assert len(set(uids)) == 6


@pytest.mark.parametrize(("text", "ends"), [(F14, 3), (OSCAR, 2), (OSC1997A, 1)])
def test_a_file_cut_anywhere_gives_whole_events_or_names_the_line(text, ends):
    whole = read(saved(text))["Particle"].to_awkward()[["pdg", "px", "pz"]].tolist()
    refusals = 0
    for length in range(text.index("\n", 70), len(text), 7):
        try:
            source = GeneratorSource(saved(text[:length].rstrip()))
            events = [c["Particle"].to_awkward() for c in Chain(keep=["Particle"]).iterate(source)]
        except InputError as error:
            refusals += 1
            assert f"line {text[:length].rstrip().count(chr(10)) + 1}: " in str(error)
            assert "truncated" in str(error)
        else:
            found = [event for part in events for event in part[["pdg", "px", "pz"]].tolist()]
            assert found == whole[: len(found)]
    assert refusals > 5 * ends


def test_the_whole_events_of_a_truncated_file_can_be_read(cli, refused):
    message = refused("convert", saved(F14[:-30]), "-o", "out.root")
    assert f"line {F14.count(chr(10))}: the file is truncated" in message
    assert "--events :2" in message
    cli("convert", "events.dat", "-o", "out.root", "--events", ":2")
    Path("cut.gz").write_bytes(gzip.compress((F14 * 50).encode())[:-20])
    whole = zlib.decompressobj(31).decompress(Path("cut.gz").read_bytes()).count(b"\n")
    assert f"line {whole}: the file is truncated" in refused("convert", "cut.gz", "-o", "cut.root")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (F14.replace("0.44E+00", "NaN", 1), "line 17: expected particle 1 of 2"),
        (F14.replace("0.44E+00", "********", 1), "line 17"),
        (F14.replace(" 101 -2", " 14 -2", 1), "line 18: ityp 14"),
        (F14.replace("2 200", "2000000000 200", 1), "limit"),
        (F14.replace("output_file  14", "output_file  16"), "13 or 14"),
        (OSCAR.replace("particle_lists", "full_event_history"), "particle_lists"),
        (OSCAR.replace("none GeV", "none MeV"), "pz is in MeV"),
        (TABLE.replace("0.25", "x"), "line 3"),
        (TABLE.replace("0.25,", ""), "line 3"),
        (TABLE.replace("1,2.5,1,0", "1,2.6,1,0"), "Event.b varies"),
        (TABLE.replace("A,Z", "pdg,other"), "not a particle"),
        (TABLE.replace("A,Z", "Z,A"), "is no nucleus"),
        (TABLE.replace("px", "p1"), "--map Particle.px"),
        (TABLE.replace("event", "n"), "--map Event.number"),
        (TABLE + TABLE.splitlines()[1], "event 1 are not together"),
        (
            "event pdg px py pz\n" + "1 22 0 0 -1.5E-01\n" * 20 + "1 22 0 0 -1.5",
            "line 22: the file is trunc",
        ),
        (f14([[PION]]).replace("200\n", "400 Delta(t)_O(fm/c): 200.0\n", 1), "truncated"),
        (gzip.compress(F14.encode(), mtime=0), "ends in .gz"),
        ("", "is empty"),
        ("x" * 200_000, "no generator file"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_bad_files_are_refused(refused, text, message):
    assert message in refused("convert", saved(text), "-o", "out.root")


def test_the_parser_agrees_with_python():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-30, 30, 3000)
    words = [
        format(v, style) for v, style in zip(values, [".8e", ".20E", ".3f"] * 1000, strict=True)
    ]
    out = np.empty((1, 3000))
    assert parse_rows(np.frombuffer(f"{' '.join(words)}\n".encode(), np.uint8), 0, out)[0] == 1
    np.testing.assert_allclose(out[0], list(map(float, words)), rtol=1e-15)


def assert_is_the_table(events):
    particles = events["Particle"].to_awkward()
    assert particles["pdg"].tolist() == [[1000020040, 2112, -211], [2212]]
    assert events["Particle"]["pz"].tolist() == [4, 1, 0.125, 1.5]
    assert events["Particle"]["mass"][0] == pytest.approx(3.72738)
    assert events["Event"]["b"].tolist() == [2.5, 7]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "IQMD run 7, 2 events\n,,,\n" + TABLE.upper().replace(",", ", ") + ",,,,,,\n",
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        TABLE.lower().replace("pz\n", "pz\n,fm,,,GeV,GeV,GeV\n"),
        TABLE.replace(",", " ").replace("0.125", "1.25D-01").replace(" -1", "-1"),
        "# " + TABLE.replace(",", "   "),
        '"' + TABLE.replace(",", '","').replace("\n", '","x y"\n"')[:-1],
    ],
)
def test_tables_as_people_save_them(text):
    assert_is_the_table(read(saved(text, "table.csv")))


def test_a_table_without_a_header_in_mev_per_nucleon():
    text = "1 2 4 125 0 1000 2.5\n1 0 1 0 250 1000 2.5\n1 -1 0 0 0 125 2.5\n2 1 1 0 0 1500 7\n"
    names = ["Event.number", *(f"Particle.{n}" for n in ("Z", "A", "px", "py", "pz")), "Event.b"]
    mapping = {name: str(column) for column, name in enumerate(names, 1)}
    assert_is_the_table(read(saved(text), mapping=mapping, unit="MeV", per_nucleon=True))


def test_trees_with_a_row_per_particle_or_a_list_per_event():
    table = pd.read_csv(saved(TABLE))
    assert_is_the_table(read(write_tree("flat.root", {n: table[n].to_numpy() for n in table})))
    lists = read("flat.root")["Particle"].to_awkward()
    columns = {"pid": lists["pdg"], **{name: lists[name] for name in ("px", "py", "pz")}}
    write_tree("lists.root", columns | {"b": [2.5, 7]}, "urqmd")
    assert_is_the_table(read("lists.root", mapping={"Particle.pdg": "pid"}))
    del columns["pid"]
    write_tree("az.root", columns | {"A": [[4, 1, 0], [1]], "Z": [[2, 0, -1], [1]], "B": [2.5, 7]})
    assert_is_the_table(read("az.root"))


def test_units_apply_only_where_they_can():
    table = saved("event pdg px py pz mass\n1 1000020040 0 0 500 3727\n")
    recochain.convert(table, "own.root", unit="MeV", per_nucleon=True)
    particle = read("own.root")["Particle"]
    assert (particle["pz"][0], particle["mass"][0]) == pytest.approx((2, 3.727))
    with pytest.raises(ConfigurationError, match="leave out --unit"):
        read("own.root", unit="MeV")


def test_joined_files_are_read_through():
    for text in (F14, OSCAR, OSC1997A):
        assert len(read(saved(text * 2))) == 2 * len(read(saved(text)))


def test_unigen_keeps_the_last_time_step():
    particles = {
        f"f{n}": [[1.0], [2.0], [3.0]] for n in ("Px", "Py", "Pz", "E", "X", "Y", "Z", "T")
    }
    header = {"fEventNr": [1, 1, 2], "fStepNr": [0, 1, 0], "fB": [4.0, 4.0, 6.0], "fPhi": [0.0] * 3}
    columns = {"fParticles": particles | {"fPdg": [[2212]] * 3}}
    events = read(write_tree("in.root", columns | {f"Event_{k}": v for k, v in header.items()}))
    assert (events["Particle"]["px"].tolist(), events["Event"]["b"].tolist()) == ([2, 3], [4, 6])
    run = struct.pack(">iifiifffifffi", 209, 83, 4.5084, 209, 83, -4.5084, 0, 16, 1, 0, 0, 0, 10)
    beams, in_frame = trees._beams(b"header" + run)
    assert (beams["projectile"], in_frame) == (1000832090, "nucleon-nucleon")
    assert 2 * 0.938272 * (beams["beam_energy"] + 2 * 0.938272) == pytest.approx(9.21**2, rel=1e-3)


def test_a_boost_asks_for_what_the_file_does_not_say(cli, refused):
    cli("convert", saved(OSCAR), "-o", "own.root")
    assert recochain.inspect("own.root")["provenance"]["collections"]["Particle"]["tags"] == {
        "frame": "unknown"
    }
    assert np.isnan(branches("own.root")["Event_beam_energy"].to_numpy()).all()
    for path in ("events.dat", "own.root"):
        with pytest.raises(ConfigurationError, match="--frame"):
            read(path, [BoostToTarget()])
        with pytest.raises(InputError, match="--beam-energy"):
            read(path, [BoostToTarget()], frame="cm")
        assert read(path, [BoostToTarget()], frame="lab")["Particle"]["pz"][0] == np.float32(0.6)
    assert "leave --frame out" in refused("convert", saved(F14), "--frame", "lab", "-o", "out.root")
    assert "the file says 0.5" in refused(
        "convert", "events.dat", "--beam-energy", "1", "-o", "out.root"
    )


def test_a_nucleon_at_rest_in_the_centre_has_half_the_beams_rapidity():
    table = saved("event pdg px py pz\n1 2212 0 0 0\n")
    pz = read(table, [BoostToTarget()], frame="cm", beam_energy=0.5)["Particle"]["pz"][0]
    assert np.arcsinh(pz / 0.938272) == pytest.approx(0.991 / 2, abs=5e-4)


def test_urqmd_codes_have_the_right_charge_and_baryon_number():
    kind, charge = np.mgrid[-139:140, -2:3].reshape(2, -1)
    listed = [
        (k, q, PDGID(c)) for k, q, c in zip(kind, charge, pdg_codes(kind, charge), strict=True) if c
    ]
    assert len(listed) > 300
    for kind, charge, code in listed:
        assert (code.charge or 0, code.is_baryon) == (charge, abs(kind) < 100) or not code.is_valid


PUBLIC = {
    "urqmd1_auau_25agev.f14": ([1594], [0], 158, "nucleon-nucleon"),
    "urqmd34_bibi_9gev.f14.gz": ([798, 1160], [8.91, 5.69], 332, "nucleon-nucleon"),
    "urqmd34_afterburner.f13": ([515], [0], -7, "unknown"),
    "smash_basic.oscar": ([32] * 5, [0] * 5, None, "unknown"),
    "smash_extended.oscar": ([32] * 5, [0, 1, 2, 3, 4], None, "unknown"),
    "smash_extended_old_empty_event.oscar": ([4, 0], [0, 0], None, "unknown"),
    "iss_oscar1997a.dat": ([306, 304], [0, 0], None, "nucleon-nucleon"),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_text_files_convert(public, cli, name):
    counts, b, charge, in_frame = PUBLIC[name]
    cli("convert", public / "generators" / name, "-o", "out.root")
    events = collect([], "out.root", keep=["Particle"])
    assert events["Particle"].counts.tolist() == counts
    assert events["Event"]["b"] == pytest.approx(b)
    assert charge in (None, events["Particle"]["charge"].sum())
    assert frame("out.root") == in_frame


def test_public_details(public, refused):
    folder = public / "generators"
    gold = read(folder / "urqmd1_auau_25agev.f14")["Particle"]
    assert np.count_nonzero(gold["charge"]) == 950
    assert gold["energy"].sum(dtype=float) == pytest.approx(1406.819, abs=1e-3)
    bismuth = read(folder / "urqmd34_bibi_9gev.f14.gz")["Particle"]
    assert bismuth.where(bismuth["charge"] != 0).counts.tolist() == [424, 628]
    assert bismuth.where(bismuth["collisions"] == 0).counts.tolist() == [149, 40]
    unigen = read(folder / "unigen_urqmd_auau_10agev.root")
    counts, b = unigen["Particle"].counts, unigen["Event"]["b"]
    assert (len(counts), counts.sum(), counts[0], (counts == 394).sum()) == (100, 52893, 416, 9)
    assert (b[0], b.min(), b.max(), b.mean()) == pytest.approx((13.79, 0.99, 15.75, 10.1845))
    assert unigen["Event"]["projectile"][0] == 1000791970
    assert "without pdg and pz" in refused(
        "convert", folder / "smash_custom_columns.dat", "-o", "o.root"
    )
    assert "is not UrQMD" in refused("convert", folder / "urqmd_pdg.dat", "-o", "o.root")


def test_the_boosted_event_is_fairroots(public):
    ours = read(public / "generators" / "urqmd1_auau_25agev.f14", [BoostToTarget()])["Particle"]
    path = public / "fairroot" / "fairroot_tutorial1_urqmd_mc.root"
    theirs = collect([], path, keep=["Particle"])["Particle"]
    for name in ("px", "py", "pz"):
        np.testing.assert_allclose(ours[name], theirs[name][:1594], rtol=5e-7, atol=2e-6)
    differing = ours["pdg"][ours["pdg"] != theirs["pdg"][:1594]]
    assert (len(differing), set(abs(differing))) == (43, {311})


def test_our_codes_are_fairroots_where_both_have_one(public):
    key, code = np.loadtxt(public / "generators" / "urqmd_pdg.dat", int, usecols=(0, 1)).T
    kind = np.sign(key) * (abs(key) % 1000)
    ours = pdg_codes(kind, abs(key) // 1000 - 2)
    # FairRoot has an old code for the f0(980), and the phi's for the K0*(1430).
    compared = (ours != 0) & ~np.isin(abs(kind), (105, 110))
    assert compared.sum() > 250
    assert ours[compared].tolist() == code[compared].tolist()


@pytest.mark.parametrize("separator", [" ", "   ", ",", ";", "\t"])
@pytest.mark.parametrize("end", ["\n", " \r\n", "\r"])
def test_a_large_plain_table_reads_as_one_with_a_comment_in_it(separator, end):
    momenta = np.random.default_rng(0).normal(size=(6000, 3))
    rows = [separator.join(map(str, [row // 7, 211, *p])) + end for row, p in enumerate(momenta)]
    header = separator.join(["event", "pdg", "px", "py", "pz"]) + end
    Path("plain.txt").write_text("".join([header, *rows]))
    Path("remark.txt").write_text("".join([header, *rows[:9], "#" + rows[9], *rows[9:]]))
    plain, remark = (
        next(recochain.Chain(keep=["Particle"]).iterate(GeneratorSource(name)))["Particle"]
        for name in ("plain.txt", "remark.txt")
    )
    assert len(plain) > 5990
    assert (plain["px"] == momenta[: len(plain), 0].astype("f4")).all()
    assert plain.to_awkward().tolist() == remark.to_awkward().tolist()
    rows[5000] = rows[5000].replace("211" + separator, "", 1)
    Path("short.txt").write_text("".join([header, *rows]))
    with pytest.raises(InputError, match="line 5002: expected 5 columns"):
        recochain.convert("short.txt", "out.root")
