import json
import os
import shutil
import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import recochain
from cee_tasks import (
    CentralityEstimator,
    Digitizer,
    HitBuilder,
    PhaseSpaceBinner,
    StripArrayBuilder,
)
from recochain import Chain, ConfigurationError, InputError, Task, TaskError
from support import EMPTY, FIXTURES, MINIDST, SPLIT, UU, assert_same, branches


def digi(**options):
    return Chain([Digitizer(), HitBuilder()], **options)


class Fails(Task):
    def exec(self, chunk):
        if chunk["Event"]["entry"][-1] > 150:
            raise RuntimeError


def test_the_file_is_a_zstd_ttree_with_provenance():
    digi(seed=7).run(SPLIT, "out.root")
    file = uproot.open("out.root")
    assert file.classname_of("events") == "TTree"
    assert {"nETofHit", "ETofHit_time", "ETofDigi_point", "Event_uid"} < set(file["events"].keys())
    assert file["events"]["ETofHit_time"].basket(0).block_compression_info[0][0] == "ZSTD"
    record = json.loads(file["recochain"])
    assert (record["format"], record["seed"]) == (1, 7)
    assert record["inputs"][0]["uuid"] == str(uproot.open(SPLIT).file.uuid)
    assert record["chain"][0]["parameters"]["time_resolution"] == 0.1
    assert record["chain"][1]["conditions"]["calibration"] == "simulated"
    assert record["versions"]["uproot"] == uproot.__version__


@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_no_events_give_a_valid_empty_output(output):
    assert digi().run(EMPTY, output, workers=2).events_read == 0
    found = recochain.inspect(output)
    assert found["collections"]["ETofHit"] == {"rows": 0, "fields": ["strip", "time", "x", "y"]}
    assert Chain([HitBuilder()]).run(output, "again.root").events_read == 0


def test_a_dataset_is_valid_input_once_its_manifest_exists():
    digi().run([SPLIT, UU], "parts/", workers=2, chunk=100)
    digi().run([SPLIT, UU], "whole.root")
    assert len(list(Path("parts").glob("part-*.root"))) == 8
    Chain(keep=["ETofDigi", "ETofHit"]).run("parts", "copy.root")
    assert_same(branches("copy.root"), branches("whole.root"))
    assert (
        recochain.inspect("parts")["collections"] == recochain.inspect("whole.root")["collections"]
    )
    Path("parts/manifest.json").unlink()
    with pytest.raises(InputError, match="not a finished dataset"):
        Chain().run("parts")


@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_an_output_is_replaced_only_on_request_and_only_by_a_finished_one(output):
    digi().run(SPLIT, output, workers=2, chunk=20)
    first = branches(output)
    with pytest.raises(ConfigurationError, match="exists"):
        digi(seed=1).run(SPLIT, output)
    with pytest.raises(TaskError):
        digi(seed=1).add_task(Fails()).run(SPLIT, output, overwrite=True, workers=2, chunk=20)
    assert_same(branches(output), first)
    digi(seed=1).run(SPLIT, output, overwrite=True, events=(0, 50))
    assert len(branches(output)) == 50
    assert len(list(Path().rglob("*.root*"))) == 1


def test_a_folder_of_other_files_is_never_a_dataset():
    Path("mine").mkdir()
    Path("mine/thesis.tex").write_text("x")
    with pytest.raises(ConfigurationError, match=r"thesis\.tex"):
        digi().run(SPLIT, "mine/", overwrite=True)


def test_an_input_is_never_the_output_under_any_name():
    shutil.copy(SPLIT, "in.root")
    Path("link.root").symlink_to("in.root")
    os.link("in.root", "hard.root")
    digi().run(SPLIT, "parts/")
    for given, output in [("in.root", "link.root"), ("*n.root", "hard.root"), ("parts", "parts/")]:
        with pytest.raises(ConfigurationError, match="an input"):
            digi().run(given, output, overwrite=True)


def test_a_newer_format_is_refused():
    digi().run(SPLIT, "parts/")
    manifest = Path("parts/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="upgrade recochain"):
        Chain().run("parts")


def test_a_stored_file_of_format_1_still_opens():
    Chain([HitBuilder()]).run(FIXTURES / "digis_format_1.root", "again.root")
    again = branches("again.root")
    assert len(ak.flatten(again["ETofHit_time"])) > 100
    assert_same(again, branches(FIXTURES / "digis_format_1.root")[again.fields])


SUMS = r"""
void sums(const char* path) {
  TFile file(path);
  auto* tree = file.Get<TTree>("events");
  printf("entries %lld\n", tree->GetEntries());
  auto* leaves = tree->GetListOfLeaves();
  std::vector<double> sum(leaves->GetEntries());
  for (long entry = 0; entry < tree->GetEntries(); ++entry) {
    tree->GetEntry(entry);
    for (size_t n = 0; n < sum.size(); ++n) {
      auto* leaf = static_cast<TLeaf*>(leaves->At(n));
      for (int i = 0; i < leaf->GetLen(); ++i)
        if (!std::isnan(leaf->GetValue(i))) sum[n] += leaf->GetValue(i);
    }
  }
  for (size_t n = 0; n < sum.size(); ++n) printf("%s %.17g\n", leaves->At(n)->GetName(), sum[n]);
  printf("record %d\n", file.Get<TObjString>("recochain")->GetString().Contains("\"seed\""));
  printf("frame %llu\n", *ROOT::RDataFrame(*tree).Filter("Event_entry >= 0").Count());
}
"""


@pytest.mark.skipif(not shutil.which("root"), reason="ROOT is not installed; see `make root`")
def test_real_root_reads_every_output(cli, b_model, e_model):
    more = [
        CentralityEstimator(model=b_model),
        StripArrayBuilder(),
        PhaseSpaceBinner(beam_energy=0.5),
    ]
    Chain([digi(), *more]).run(UU, "cee.root", events=(0, 120), chunk=7)
    digi().run(EMPTY, "empty.root")
    digi().run(SPLIT, "parts/")
    cli("run", "mpd-eid", MINIDST, "--model", e_model, "-o", "eid.root")
    paths = ["cee.root", "empty.root", "eid.root", *Path("parts").glob("*.root")]
    calls = "".join(f'puts("next file"); sums("{path}");' for path in paths)
    Path("each.C").write_text(f"{SUMS}void each() {{ {calls} }}")
    root = subprocess.run(["root", "-l", "-b", "-q", "each.C"], capture_output=True, text=True)
    assert root.returncode == 0 and "Error in <" not in root.stderr, root.stderr
    for path, printed in zip(paths, root.stdout.split("next file")[1:], strict=True):
        lines = [line.split() for line in printed.splitlines()]
        found = {line[0]: float(line[1]) for line in lines if line}
        ours = branches(path)
        expected = {n: np.nansum(ak.ravel(ours[n]).to_numpy(), dtype=float) for n in ours.fields}
        expected |= {"entries": len(ours), "frame": len(ours), "record": 1}
        assert found == pytest.approx(expected, rel=1e-9)
