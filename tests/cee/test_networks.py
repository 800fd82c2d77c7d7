import numpy as np
import pytest
import torch
from dense_networks import DenseGat, dense_convolution, strip_array

from cee_tasks import Digitizer, HitBuilder, load_wall
from cee_tasks.reco.inference import graph_inputs
from cee_tasks.training.kinds import KINDS
from cee_tasks.training.mirror import is_symmetric
from cee_tasks.training.networks.gat import masked_edges
from cee_tasks.training.networks.particle_set import Clusters
from support import UU, collect, one_point_each

WALL = load_wall()


@pytest.fixture(scope="module")
def hits():
    return collect([Digitizer(), HitBuilder()], UU)["ETofHit"]


def tensors(rows):
    return {n: torch.tensor(v) for n, v in graph_inputs(rows, KINDS["gat-hit"].inputs).items()}


def untrained(kind, hits):
    torch.manual_seed(1)
    network = KINDS[kind].network(WALL, (0.0, 12.0))
    network.adapt(hits)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.1 * torch.randn_like(weights)
    return network.eval()


def in_window(sign):
    column, row = np.divmod(np.arange(672), 96)
    rows_apart = row - row[:, None]
    near = (abs(column - column[:, None]) <= 1) & (rows_apart >= -16) & (rows_apart < 16)
    return torch.tensor((near == sign) | np.eye(672, dtype=bool))


@pytest.mark.parametrize(
    ("kind", "edges"),
    [("gat-hit", None), ("gat-hit-near", in_window(True)), ("gat-hit-far", in_window(False))],
)
def test_the_sparse_gat_equals_the_dense_one_and_so_do_its_gradients(hits, kind, edges):
    network = untrained(kind, hits).double()
    rows = hits.take(np.array([hits.counts.argmax(), hits.counts.argmin()]))
    inputs = {n: v.double() if v.is_floating_point() else v for n, v in tensors(rows).items()}
    sparse = network(inputs)["b"]
    (dense,) = DenseGat(network, edges)(strip_array(network, inputs))
    assert abs(sparse[0] - sparse[1]) > 0.01
    torch.testing.assert_close(sparse, dense, rtol=0, atol=1e-7)
    ours, theirs = (torch.autograd.grad(b.sum(), network.parameters()) for b in (sparse, dense))
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-7)


def test_a_wall_without_a_silent_strip(hits):
    network, strips = untrained("gat-hit", hits), WALL.strips
    inputs = {"strip": torch.arange(672), "event": torch.zeros(672, dtype=torch.long)}
    inputs |= {"x": torch.tensor(strips.along).float(), "time": 14 + torch.rand(672)}
    inputs["n_hits"] = torch.tensor([672])
    with torch.no_grad():
        (dense,) = DenseGat(network)(strip_array(network, inputs))
        torch.testing.assert_close(network(inputs)["b"], dense, rtol=1e-4, atol=1e-3)


def test_the_masks_share_only_the_strip_itself():
    near, far = masked_edges(WALL, True), masked_edges(WALL, False)
    assert (near | far).all() and ((near & far) == np.eye(672)).all()
    assert near[3 * 96 + 48].sum() == 32 * 3


def test_the_sparse_convolution_equals_the_dense_one(hits):
    network, inputs = untrained("cnn-hit", hits), tensors(hits.slice(0, 20))
    dense = dense_convolution(network, strip_array(network, inputs))
    torch.testing.assert_close(network.first_convolution(inputs), dense, rtol=1e-4, atol=1e-4)


def test_each_strip_is_normalised_by_itself_and_silent_ones_encode_to_zero(hits):
    network = untrained("gat-hit", hits)
    array = strip_array(network, tensors(hits))
    for strip in (150, 336, 440):
        fired = array[array[:, strip, 0] == 1, strip, 1:]
        np.testing.assert_allclose(fired.mean(0), 0, atol=0.05)
        np.testing.assert_allclose(fired.std(0), 1, atol=0.15)
    silent = array[..., 0] == 0
    assert silent.sum() == 2000 * 672 - len(hits)
    assert not network.encoder(array[:50])[silent[:50]].any()


def test_a_cluster_counts_once_in_any_order_of_the_hits(hits):
    points = one_point_each("points.root", 2000, y=20.0)
    single = collect([Digitizer(efficiency=1, noise_rate=0), HitBuilder()], points)["ETofHit"]
    particles, event = Clusters(WALL)(tensors(single))
    assert len(single) > 2700 and len(event) == pytest.approx(2000, abs=15)
    assert particles[2].mean() == pytest.approx(20.0, abs=0.6)

    network, inputs = untrained("set", hits), tensors(hits.slice(0, 50))
    order = torch.randperm(len(inputs["x"]))
    shuffled = {name: v if name == "n_hits" else v[order] for name, v in inputs.items()}
    torch.testing.assert_close(network(inputs), network(shuffled), rtol=0, atol=1e-3)


def test_events_are_mirrored_only_for_a_symmetric_detector(hits):
    assert is_symmetric(hits, WALL)
    dead_module = (hits["strip"] >= 4 * 96) & (hits["strip"] < 4 * 96 + 32)
    assert not is_symmetric(hits.where(~dead_module), WALL)
