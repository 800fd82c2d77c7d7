"""Trains, tests and exports an electron classifier."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Literal

import numpy as np
import torch

from mpd_tasks.reco.dedx_bands import describe_bands
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.track_fields import ECAL_FIELDS, NO_TRUTH, PAPER_INPUTS
from mpd_tasks.training.labelled import Labelled, labelled
from mpd_tasks.training.mlp import Mlp
from recochain.chain import Chain
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.io.atomic import check_output
from recochain.io.root_source import as_source
from recochain.models.card import FEWEST_TO_JUDGE, Card, InputField
from recochain.models.sample import TrainingOptions, read_sample, split_events
from recochain.models.saving import model_path, save
from recochain.parameters import parameter
from recochain.schema import EVENT
from recochain.source import Source
from recochain.training.checkpoint import Checkpoint
from recochain.training.export import checked_graph
from recochain.training.loop import fit, seeded
from recochain.training.schedule import Schedule, epochs_for

_TRACKS = "Track"
_SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}
_DETECTORS = (("beta_tof",), ECAL_FIELDS, ("dca_x", "dca_z"))
# How often training hides a detector, so that the model copes when one is off.
_HIDDEN_SHARE = 0.1
_BATCH_SIZE = 256
_ROWS_AT_ONCE = 100_000


class EidOptions(TrainingOptions):
    kind: Literal["mlp"] = parameter("mlp", "the classifier")


def train_eid(inputs: Any, output: str | os.PathLike[str], **options: Any) -> Card:
    """Train on tracks with a true `pdg`, write the model, and return its card.

    The options are `kind`, `epochs`, `minutes`, `seed`, `workers`, `events`, `progress`,
    `overwrite` and `resume`.
    """
    chosen, path = EidOptions(**options), model_path(output)
    checkpoint = Checkpoint(path, chosen)
    with closing(as_source(inputs)) as source:
        check_output(path, chosen.overwrite, source.paths())
        _require_fields(source)
        sample = read_sample(Chain(keep=[_TRACKS]), source, chosen)
    checkpoint.bind(sample)
    tracks, uids = sample.events[_TRACKS], sample.events[EVENT]["uid"]
    masks = split_events(uids, chosen.seed, _SHARES)
    parts = {name: tracks.take(mask) for name, mask in masks.items()}
    names = _informative(parts["train"])
    sets = {name: labelled(part, names, name != "test") for name, part in parts.items()}
    for name, part in sets.items():
        _require_both_classes(name, part)
    train = sets["train"]
    with seeded(chosen.seed, chosen.workers):
        network = Mlp(names)
        fitted = _fit(network, train, sets["validation"], chosen, checkpoint)
        card = Card(
            task=ElectronPID.model_task,
            kind=chosen.kind,
            inputs={name: InputField.of(train.columns[name], PAPER_INPUTS[name]) for name in names},
            outputs={"score": "probability of an electron, in the training mix"},
            training={
                "tracks": {name: len(part.pdg) for name, part in sets.items()},
                "unlabelled_tracks": int((tracks["pdg"] == NO_TRUTH).sum()),
                "electron_fraction": float(np.average(train.is_electron, weights=train.weights)),
                **fitted,
                **sample.provenance,
            },
            metrics={"test": _metrics(network, sets["test"])},
            details={"track_tags": sample.schemas[_TRACKS].tags, **_scales(train)},
        )
        held_out = {name: values[:_ROWS_AT_ONCE] for name, values in sets["test"].columns.items()}
        graph = checked_graph(network, held_out, dict.fromkeys(names, "tracks"), ["score"])
    save(graph, card, uids[~masks["test"]], path, chosen.overwrite)
    checkpoint.remove()
    return card


def _require_fields(source: Source) -> None:
    schema = source.schema(_TRACKS)
    lacking = [name for name in ("p", "pdg") if schema is None or name not in schema.fields]
    if lacking:
        raise InputError(
            f"training needs {_TRACKS}, but {source.explain_missing(_TRACKS, lacking)}"
        )


def _informative(tracks: Collection) -> list[str]:
    """The paper's inputs that the file has, and that vary."""
    names = []
    for name in PAPER_INPUTS:
        measured = tracks[name][np.isfinite(tracks[name])] if name in tracks else np.empty(0)
        if len(measured) and np.ptp(measured) > 0:
            names.append(name)
    if "p" not in names:
        raise InputError("the tracks have no momentum, or all the same; check --map Track.p=LEAF")
    return names


def _require_both_classes(name: str, tracks: Labelled) -> None:
    if not len(tracks.pdg):
        raise InputError("no track has a true PDG code; train on a simulated file")
    for kind, rows in (("electrons", tracks.is_electron), ("hadrons", ~tracks.is_electron)):
        if not tracks.weights[rows].sum() > 0:
            raise InputError(
                f"the {name} events have no {kind} (electrons are |pdg| = 11); "
                "train on more events, with both classes"
            )


def _tensors(tracks: Labelled) -> list[torch.Tensor]:
    return [torch.from_numpy(values) for values in tracks.columns.values()]


def _pieces(tracks: Labelled) -> list[Labelled]:
    rows = np.arange(len(tracks.pdg))
    return [tracks.take(part) for part in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)]


def _loss(network: Mlp, tracks: Labelled) -> torch.Tensor:
    """The cross-entropy, summed over the tracks."""
    return torch.nn.functional.binary_cross_entropy_with_logits(
        network.logit(_tensors(tracks)),
        torch.tensor(tracks.is_electron, dtype=torch.float32),
        torch.tensor(tracks.weights, dtype=torch.float32),
        reduction="sum",
    )


def _fit(
    network: Mlp, train: Labelled, validation: Labelled, options: EidOptions, checkpoint: Checkpoint
) -> dict[str, Any]:
    def batch_loss(rows: np.ndarray, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        batch = train.take(rows)
        for fields in _DETECTORS:
            hidden = rng.random(len(rows)) < _HIDDEN_SHARE
            for name in batch.columns.keys() & fields:
                batch.columns[name][hidden] = np.nan
        yield _loss(network, batch) / (len(rows) * mean_weight)

    network.adapt(_tensors(train))
    rows, mean_weight, pieces = len(train.pdg), float(train.weights.mean()), _pieces(validation)
    epochs = options.epochs or epochs_for(4000, rows, _BATCH_SIZE, fewest=10, most=200)
    return fit(
        network,
        batch_loss,
        lambda: (
            sum(_loss(network, piece).item() for piece in pieces) / float(validation.weights.sum())
        ),
        rows,
        Schedule(epochs, _BATCH_SIZE, learning_rate=1e-2, weight_decay=min(2000 / rows, 0.3)),
        options,
        checkpoint,
    )


def _scales(tracks: Labelled) -> dict[str, Any]:
    """What `ElectronPID` compares a file with."""
    missing = np.full(len(tracks.pdg), np.nan)
    e_over_p = tracks.columns.get("e_over_p", missing)[tracks.is_electron]
    peak = e_over_p[e_over_p > 0]
    dedx = tracks.columns.get("dedx", missing)
    return {
        "dedx_bands": describe_bands(tracks.columns["p"], dedx, tracks.pdg),
        "electron_e_over_p": float(np.median(peak)) if len(peak) >= FEWEST_TO_JUDGE else None,
    }


def _metrics(network: Mlp, tracks: Labelled) -> dict[str, float]:
    with torch.no_grad():
        score = torch.cat([network(*_tensors(piece))[0] for piece in _pieces(tracks)]).numpy()
    signal, background = tracks.weights * tracks.is_electron, tracks.weights * ~tracks.is_electron
    selected = score >= 0.5
    return {
        "tracks": len(score),
        "electrons": int(tracks.is_electron.sum()),
        "auc": area_under_curve(score, signal, background),
        "efficiency": float(signal[selected].sum() / signal.sum()),
        "purity": float(signal[selected].sum() / max(tracks.weights[selected].sum(), 1e-30)),
    }


def area_under_curve(score: np.ndarray, signal: np.ndarray, background: np.ndarray) -> float:
    """The chance that a signal track outscores a background one, given each track's weights."""
    _, rank = np.unique(score, return_inverse=True)
    signal_at, background_at = np.bincount(rank, signal), np.bincount(rank, background)
    beaten = np.cumsum(background_at) - background_at / 2
    return float(signal_at @ beaten / (signal_at.sum() * background_at.sum()))
