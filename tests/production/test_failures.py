import shutil
import traceback
from pathlib import Path

import numpy as np
import pytest
import uproot

import recochain
from recochain import Accumulator, Chain, InputError, Task, TaskError
from recochain.cli.main import execute
from support import SPLIT, assert_same, branches, write_tree


@pytest.fixture
def files():
    """A truncated file, a sound one, one with a damaged block, and one that was never closed."""
    Path("0.root").write_bytes(SPLIT.read_bytes()[:300_000])
    for name in ("1.root", "whole.root"):
        with uproot.recreate(name) as file:
            file.mktree("tree", {"x": "float64"})
            for block in range(4):
                file["tree"].extend({"x": np.arange(100.0) + 100 * block})
    content = bytearray(Path("whole.root").read_bytes())
    basket = uproot.open("whole.root")["tree"]["x"].basket_key(2)
    start = basket.fSeekKey + basket.fKeylen + 12
    content[start : start + 20] = bytes(20)
    Path("2.root").write_bytes(content)
    uproot.recreate("3.root").close()
    return ["0.root", "1.root", "2.root", "3.root"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failure_has_its_task_file_entries_and_original_exception(chain, workers):
    Path("fail-120").touch()
    with pytest.raises(
        TaskError, match=r"Witness failed .*a_split\.root, entries 120:140"
    ) as caught:
        chain.run(SPLIT, "out.root", chunk=20, workers=workers)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert 'raise ZeroDivisionError("no hits")' in "".join(traceback.format_exception(caught.value))


def test_an_exception_that_does_not_pickle_keeps_its_traceback(chain, capsys):
    Path("odd-0").touch()
    assert execute(["run", "job/steering.py", str(SPLIT), "-o", "out/", "-j", "2"]) == 1
    printed = capsys.readouterr().err
    assert "raise Unusual(1, 2)" in printed and "Witness failed" in printed


def test_a_task_that_exits_is_a_failure():
    class Exits(Task):
        def exec(self, chunk):
            raise SystemExit(0)

    with pytest.raises(TaskError, match=r"Exits failed .*SystemExit"):
        Chain([Exits()]).run(SPLIT, "out.root")


def test_a_corrupt_file_stops_the_run(refused, files):
    Path("copy.py").write_text("from recochain import Chain\nchain = Chain(keep=['tree'])")
    assert "0.root cannot be read" in refused(
        "run", "copy.py", "1.root", "0.root", "-o", "out/", "-j", 2
    )
    message = refused("run", "copy.py", "2.root", "-o", "out.root", "--chunk", 150)
    assert "2.root, entries 150:300: x is damaged" in message
    skipping = ("-o", "out.root", "--skip-corrupt")
    assert "no input can be read" in refused("run", "copy.py", "0.root", "3.root", *skipping)


@pytest.mark.parametrize("options", [{}, {"chunk": 7, "workers": 2}])
def test_skipping_loses_only_the_damage_and_records_it(files, options):
    summary = Chain(keep=["tree"]).run(files, "out/", skip_corrupt=True, **options)
    assert branches("out")["tree_x"].tolist() == [*range(400), *range(200), *range(300, 400)]
    lost = {("0.root", None), ("2.root", (200, 300)), ("3.root", None)}
    assert {(loss.path, loss.entries) for loss in summary.corrupt} == lost
    assert "Skipped as corrupt: 2.root, entries 200:300: x is damaged" in str(summary)
    recorded = recochain.inspect("out")["provenance"]["corrupt"]
    assert [(loss["path"], loss["cause"]) for loss in recorded] == [
        (loss.path, loss.cause) for loss in summary.corrupt
    ]


def test_merged_shards_record_each_loss_once(cli, files):
    for index in range(7):
        Chain(keep=["tree"]).run(files, f"s{index}/", skip_corrupt=True, shard=(index, 7))
    summary = recochain.merge("s?", "out.root")
    assert [loss.entries for loss in summary.corrupt] == [None, (200, 300), None]
    assert len(branches("out.root")) == 700
    assert "2.root, entries 200:300" in cli("inspect", "out.root")


def test_whole_parts_outlive_a_corrupt_file_and_a_mended_one_is_read_again(files):
    chain, options = Chain(keep=["tree"]), {"chunk": 100, "part_events": 100}
    with pytest.raises(InputError, match="keeps 6 whole parts"):
        chain.run(files[1:3], "out/", **options)
    assert chain.run(files[1:3], "out/", resume=True, skip_corrupt=True).events_resumed == 600
    shutil.copy("whole.root", "2.root")
    summary = chain.run(files[1:3], "out/", resume=True)
    assert (summary.events_resumed, summary.events_kept, summary.corrupt) == (700, 800, [])


def test_a_corrupt_generator_file_is_skipped_whole():
    rows = "".join(f"{event} 2212 0.{event} 0.2 0.3\n" for event in range(1, 10))
    Path("good.txt").write_text(f"event pdg px py pz\n{rows}")
    Path("bad.txt").write_text(f"event pdg px py pz\n{rows}10 2212 0.1\n")
    summary = recochain.convert(["bad.txt", "good.txt"], "out.root", skip_corrupt=True)
    assert [(loss.path, loss.entries) for loss in summary.corrupt] == [("bad.txt", None)]
    recochain.convert("good.txt", "good.root")
    assert_same(branches("out.root"), branches("good.root"))


def test_a_file_that_is_replaced_during_the_run_stops_it(files):
    class Replaces(Task):
        def exec(self, chunk):
            shutil.copy("1.root", "whole.root")

    with pytest.raises(InputError, match=r"whole\.root was replaced"):
        Chain([Replaces()]).run(["1.root", "whole.root"], skip_corrupt=True)


@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_a_result_that_cannot_be_stored_stops_the_run_early(chain, output):
    class Own(Accumulator):
        def exec(self, chunk):
            return [object()]

    with pytest.raises(TaskError, match="result of Own cannot be stored"):
        chain.add_task(Own()).run(SPLIT, output, chunk=10)
    assert not Path("seen-100").exists()


def test_damage_in_a_friends_part_loses_only_its_own_entries():
    write_tree("main.root", {"x": np.arange(400.0)})
    Chain(keep=["tree"]).run("main.root", "friend/", part_events=100)
    part = next(Path("friend").glob("part-00002-*"))
    content, basket = (
        bytearray(part.read_bytes()),
        uproot.open(part)["events"]["tree_x"].basket_key(0),
    )
    start = basket.fSeekKey + basket.fKeylen + 9
    content[start : start + 4] = bytes(4)
    part.write_bytes(content)
    Chain().run("main.root", "header.root")
    source = recochain.RootSource("header.root", friends="friend")
    summary = Chain(keep=["tree"]).run(source, "out.root", skip_corrupt=True)
    assert [loss.entries for loss in summary.corrupt] == [(200, 300)]
    assert branches("out.root")["tree_x"].tolist() == [*range(200), *range(300, 400)]
