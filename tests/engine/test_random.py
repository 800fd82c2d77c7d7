import shutil

import numpy as np
import pytest
from scipy import stats

from cee_tasks import Digitizer, HitBuilder
from recochain import Chain, EventTask, RootSource, Task, random, reads, writes
from recochain.jit import kernel
from recochain.streams import normal, poisson
from support import SPLIT, UU, assert_same, branches, collect, one_point_each


class Smear(Task):
    points: str = reads("ETofPoint", "time")
    out: str = writes("Smeared", gauss="float64", flat="float64")

    def exec(self, chunk):
        points = chunk[self.points]
        draws = {"gauss": chunk.normal(points), "flat": chunk.uniform(points)}
        return {self.out: points.with_columns(draws)}


class Dice(EventTask):
    out: str = writes("Dice", per_event=True, value="float64")

    def exec(self, event):
        return {self.out: {"value": event.random.normal()}}


def run(inputs=SPLIT, output="other.root", seed=7, **options):
    Chain([Digitizer(), HitBuilder(), Smear(), Dice()], seed=seed).run(inputs, output, **options)
    return branches(output)


@pytest.fixture
def reference():
    return run(output="reference.root")


@pytest.mark.parametrize(
    "options",
    [
        {"chunk": 1},
        {"chunk": 37},
        {"chunk": 11, "workers": 3},
        {"chunk": 11, "workers": 2, "output": "parts/"},
    ],
)
def test_output_is_identical_for_any_division_of_the_work(reference, options):
    assert_same(run(**options), reference)


def test_event_range_file_order_and_path_do_not_matter(reference):
    shutil.copy(SPLIT, "moved.root")
    assert_same(run([UU, "moved.root"], events=(2050, 2120)), reference[50:120])


def test_an_unrelated_task_does_not_matter(reference):
    Chain([Dice(), Digitizer(), HitBuilder()], seed=7).run(SPLIT, "other.root")
    other = branches("other.root")
    assert_same(other, reference[other.fields])


def test_uids_pass_through_our_own_files(reference):
    Chain(keep=["ETofPoint"]).run(SPLIT, "copy.root", events=(20, 90))
    assert_same(run("copy.root"), reference[20:90])


def test_seeds_and_files_give_other_numbers(reference):
    assert not set(run(seed=8)["Dice_value"]) & set(reference["Dice_value"])
    twins = RootSource([one_point_each("a.root", 50), one_point_each("b.root", 50)])
    assert len(set(collect([Dice()], twins)["Dice"]["value"])) == 100


def test_row_draws_have_their_distributions_and_are_independent():
    drawn = collect([Smear()], UU)["Smeared"]
    assert stats.kstest(drawn["gauss"], "norm").pvalue > 1e-3
    assert stats.kstest(drawn["flat"], "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(drawn["flat"], drawn["gauss"] ** 2)[0, 1]) < 0.02
    assert abs(np.corrcoef(drawn["flat"][1:], drawn["flat"][:-1])[0, 1]) < 0.02


@kernel
def draw(keys, mean):
    gaussians, counts = np.empty((len(keys), 20)), np.empty(len(keys), np.int64)
    for i, state in enumerate(keys):
        for j in range(20):
            state, gaussians[i, j] = normal(state)
        counts[i] = poisson(state, mean)[1]
    return gaussians.ravel(), counts


def test_kernel_streams_have_their_distributions_out_to_the_tails():
    gaussians, counts = draw(random.keys(np.arange(400_000), "test"), 2.5)
    edges = np.array([-np.inf, *np.linspace(-4.5, 4.5, 181), np.inf])
    expected = np.diff(stats.norm.cdf(edges)) * len(gaussians)
    assert stats.chisquare(np.histogram(gaussians, edges)[0], expected).pvalue > 1e-3
    expected = np.diff([0, *stats.poisson.cdf(np.arange(10), 2.5), 1]) * len(counts)
    assert stats.chisquare(np.bincount(counts.clip(max=10)), expected).pvalue > 1e-3
