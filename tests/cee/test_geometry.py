from pathlib import Path

import numpy as np
import pytest

from cee_tasks import Digitizer, HitBuilder, load_wall
from recochain import Chain, InputError
from recochain.descriptions import bundled
from support import SPLIT, collect, one_point_each

ETOF = Path(bundled("cee_etof.toml")).read_text()
UPRIGHT = """
format = 1
target = [0, 0, 0]
modules = [
  { x = -10, y = 0, z = 100, strips = 4 },
  { x = 10, y = 0, z = 100, strips = 4, length = 10 },
  { x = -10, y = 0, z = 104, strips = 4 },
]
strip = { direction = "y", length = 30, pitch = 2.5, sensitive_width = 2, signal_speed = 18 }
"""


def test_the_bundled_wall_is_the_papers():
    wall = load_wall()
    assert sorted(module.strips for module in wall.modules) == [16] * 6 + [32] * 18
    assert (wall.n_strips, wall.n_channels, wall.target) == (672, 1344, (0, 0, -35))
    column, row = np.divmod(np.arange(672), 96)
    np.testing.assert_allclose(wall.strips.across, (row - 47.5) * 1.7, atol=1e-9)
    np.testing.assert_allclose(wall.strips.along, (column - 3) * 45.33, atol=1e-9)
    assert wall.strips.along.max() + 24 == pytest.approx(160, abs=0.1)


def test_the_hash_follows_positions_and_not_wording():
    Path("renamed.toml").write_text(
        "\ufeff" + ETOF.replace("CEE eTOF", "mine").replace("265.0", "265")
    )
    Path("moved.toml").write_text(ETOF.replace("265.0", "265.1", 1))
    assert load_wall("renamed.toml").hash == load_wall().hash != load_wall("moved.toml").hash
    # Stored files and models carry this value.
    assert load_wall().hash == "85f415582ea16ddd"


def test_another_wall_with_upright_strips_gaps_and_layers():
    Path("wall.toml").write_text(UPRIGHT)
    x = [-13.75, 11.25, -13.75, -12.5, 0, 11.25, 40]
    y, z = [7, -4, 7, 0, 0, 9, 0], [100, 100, 103, 100, 100, 100, 100]
    ideal = {"time_resolution": 0, "efficiency": 1, "cluster_sizes": [1], "noise_rate": 0}
    tasks = [Digitizer(geometry="wall.toml", **ideal), HitBuilder()]
    one_point_each("in.root", 7, x, y, z)
    hits = collect(tasks, "in.root")["ETofHit"]
    assert hits["strip"].tolist() == [0, 6, 8]
    np.testing.assert_allclose(
        [hits["x"], hits["y"], hits["time"]], [x[:3], y[:3], [12] * 3], atol=1e-4
    )
    counters = Chain(tasks).run("in.root").tasks["Digitizer"].counters
    assert (counters["points dropped in gaps"], counters["points dropped outside the wall"]) == (
        3,
        1,
    )


@pytest.mark.parametrize("change", [("265.0", "270.0"), ("speed = 16.0", "speed = 19.0")])
def test_digis_of_another_geometry_are_refused(change):
    Path("moved.toml").write_text(ETOF.replace(*change))
    Chain([Digitizer(geometry="moved.toml")]).run(SPLIT, "digi.root")
    with pytest.raises(InputError, match="--geometry"):
        Chain([HitBuilder()]).run("digi.root")
    assert Chain([HitBuilder(geometry="moved.toml")]).run("digi.root").events_kept == 200


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pitch =", "pich =", "pich"),
        ("length = 48.0", "length = -48.0", "greater than 0"),
        ("length = 48.0", "length = 48,0", "not TOML"),
        ("strips = 16", "strips = 15", "columns of 96"),
        ("format = 1", "format = 2", "upgrade"),
        ("format = 1", "", "format = 1"),
    ],
)
def test_mistakes_are_named(old, new, message):
    Path("wall.toml").write_text(ETOF.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_wall("wall.toml")
