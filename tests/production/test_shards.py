import shutil
from pathlib import Path

import pytest
import uproot

import recochain
from support import DATA, MINIDST, SPLIT, UU, assert_same, branches


def digitize(cli, output, *more):
    cli("run", "cee-digi", SPLIT, "-o", output, *more)


def test_merge_joins_events_results_and_provenance(cli, refused, chain, as_unbroken):
    own = ("--set", "Busiest.how_many=5")
    outputs = ["s2/", "s0.root", "s1/"]
    for output in outputs:
        cli("run", "job/steering.py", SPLIT, UU, "-o", output, "--shard", f"{output[1]}/3", *own)
    assert "Busiest has its own merge" in refused("merge", *outputs, "-o", "all.root")
    cli("merge", *outputs, "-o", "all.root", "--chain", "job/steering.py")
    chain.configure({"Busiest.how_many": 5})
    as_unbroken("all.root", [SPLIT, UU])
    key = "results/Spectra/time"
    assert uproot.open("all.root")[key].to_hist() == uproot.open("unbroken.root")[key].to_hist()
    merged = recochain.inspect("all.root")["provenance"]["merged"]
    assert [each["path"] for each in merged] == ["s0.root", "s1", "s2"]


def test_a_shard_opens_only_its_own_files_and_the_first(cli):
    for name in "abcd":
        shutil.copy(SPLIT, f"{name}.root")
    for name in "bd":
        Path(f"{name}.root").write_text("not here")
    assert "200 of 200 events" in cli("run", "cee-digi", "?.root", "-o", "out/", "--shard", "2/4")


def test_merge_refuses_what_is_not_one_whole_set(cli, refused):
    for index in range(3):
        digitize(cli, f"s{index}/", "--shard", f"{index}/3")

    def message(*outputs):
        return refused("merge", "s0", *outputs, "-o", "all.root")

    assert "missing: 1/3" in message("s2")
    assert "shard 1/3 is given twice" in message("s1", "s1", "s2")
    assert "one part of a dataset" in message("s1", next(Path("s2").glob("part-*")))
    assert "did not write" in message("s1", SPLIT)
    for options, expected in [
        (["--seed", 1], "seed (0 and 1)"),
        (["--set", "Digitizer.time_resolution=0.2"], "time_resolution (0.1 and 0.2)"),
        (["--keep", "ETofHit"], "collections.ETofDigi"),
        (["--events", ":100"], "event_range"),
        ([UU], "all_inputs.number (1 and 2)"),
        (["--shard", "2/4"], "one of 3 shards"),
    ]:
        digitize(cli, "odd/", "--shard", "2/3", "--overwrite", *options)
        assert expected in message("s1", "odd")
    assert "also an input" in refused("merge", "s?", "-o", next(Path("s1").glob("part-*")))
    assert "inside the dataset" in refused("merge", "s?", "-o", "s0/manifest.json", "--overwrite")
    Path("s2/manifest.json").write_text("{")
    assert "damaged" in message("s1", "s2")
    digitize(cli, "s2/", "--shard", "2/3", "--overwrite")
    Path("s2/manifest.json").unlink()
    assert "not a finished dataset" in message("s1", "s2")


def test_shards_of_a_file_that_changed_between_them_are_refused(cli, refused):
    for index, file in enumerate((SPLIT, UU)):
        shutil.copy(file, "in.root")
        cli("run", "cee-digi", "in.root", "-o", f"s{index}/", "--shard", f"{index}/2")
    assert "read in.root with a difference in" in refused("merge", "s?", "-o", "all.root")


def test_mistakes_in_a_batch_script_are_named(cli, refused):
    command = ("run", "cee-digi", SPLIT, "-o", "out/")
    assert "give 0 to N-1" in refused(*command, "--shard", "4/4")
    assert "write it as I/N" in refused(*command, "--shard", "3")
    assert "--seed" in refused("simulate", "cee", "-n", 4, "--shard", "0/2", "-o", "out/")
    cli(*command, "--shard", "0/2")
    assert "holds shard 0/2" in refused(*command, "--shard", "1/2", "--overwrite")


def test_other_outputs_merge_unless_they_share_events(cli, refused):
    for name, events in [("a", ":80"), ("b", "80:"), ("c", "70:90"), ("whole", ":")]:
        digitize(cli, f"{name}.root", "--events", events)
    cli("merge", "a.root", "b.root", "-o", "all.root")
    assert_same(branches("all.root"), branches("whole.root"))
    assert "both hold entry 70" in refused("merge", "all.root", "c.root", "-o", "more.root")


@pytest.mark.parametrize(
    "command",
    [
        ("simulate", "cee", "-n", 3, "--system", "C+C", "--seed", 5),
        (
            "simulate",
            "mpd",
            "--input",
            DATA / "bibi_urqmd.root",
            "-n",
            2,
            "--reuse",
            3,
            "--seed",
            5,
        ),
        ("run", "tracks.py", MINIDST),
    ],
)
def test_shards_of_each_kind_of_job_make_the_whole(cli, command):
    Path("tracks.py").write_text("from recochain import Chain\nchain = Chain(keep=['Track'])")
    cli(*command, "-o", "whole.root")
    for index in range(4):
        cli(*command, "-o", f"s{index}/", "--shard", f"{index}/4")
    cli("merge", "s?", "-o", "all.root")
    assert_same(branches("all.root"), branches("whole.root"))
    whole, merged = (recochain.inspect(f"{name}.root")["provenance"] for name in ("whole", "all"))
    assert merged["collections"] == whole["collections"]
