"""Decides which columns a model is trained on, and what they mean."""

from collections.abc import Sequence

import numpy as np

from mpd_tasks.evaluation.reading import TrackSample
from mpd_tasks.option_types import require_read
from mpd_tasks.reco.track_columns import TrackColumns, roles_among
from mpd_tasks.track_fields import PAPER_INPUTS
from mpd_tasks.training.options import EidOptions
from recochain.errors import ConfigurationError, InputError
from recochain.source import Source

_USUAL = TrackColumns(label="pdg", weight="weight", event="event")
_USUAL_MARKS = (-99999, -9999, -999, -99, -9, -1, 0, 99, 999, 9999, 99999)
_FEWEST_MARKED = 3
# With fewer values a column is a category, whose lowest value is no mark.
_FEWEST_DISTINCT = 20


def read_tracks(
    sources: Sequence[Source], options: EidOptions
) -> tuple[TrackSample, list[str], TrackColumns]:
    """The sample, the features, and the meaning of the columns."""
    truth = options.truth_columns(_USUAL, len(sources) > 1)
    meaning = TrackColumns.model_validate({"momentum": options.momentum, **truth})
    named = [options.momentum, *(options.features or ()), *options.cuts]
    for role, name in truth.items():
        if name and name.casefold() in map(str.casefold, named):
            raise ConfigurationError(f"{name} is the {role}, so a model cannot take it as an input")
    required, optional = options.truth_needed(meaning)
    usual = [] if options.features else [options.momentum, *list(PAPER_INPUTS)[1:]]
    required = list(dict.fromkeys([*named, *required]))
    sample = TrackSample.read(sources, required, [*usual, *optional], options)
    offered = options.features or list(filter(sample.has, dict.fromkeys(usual)))
    meaning = meaning.changed(cuts=sample.schema.tags.get("track_cuts", {}) | options.cuts)
    meaning = meaning.changed(missing=_marks(sample, offered, required, meaning, options))
    features = [name for name in offered if _varies(name, sample, meaning, name in named)]
    if not options.features and not roles_among(features):
        raise InputError("the input has no dedx, beta_tof or e_over_p; name your --features")
    absent = {role: None for role, name in truth.items() if name and not sample.has(name, any)}
    return sample, features, meaning.changed(roles=roles_among(features), **absent)


def _marks(
    sample: TrackSample,
    features: Sequence[str],
    others: Sequence[str],
    meaning: TrackColumns,
    options: EidOptions,
) -> dict[str, list[float]]:
    known = list(dict.fromkeys([*features, *others]))
    require_read(options.missing, known)
    marks = {name: list(options.missing.get(name, ())) for name in known}
    for name in features:
        marks[name] += options.missing.get("*", ())
        if name not in options.missing:
            evident = np.array(_evident_marks(sample.values(name), marks[name]), np.float32)
            # A value that a cut lets through is meant as a measurement.
            is_meant = meaning.within([name]).passing({name: evident}) & (name in meaning.cuts)
            marks[name] += evident[~is_meant].tolist()
    if meaning.label:
        marks[meaning.label] += [mark for mark in options.missing.get("*", ()) if abs(mark) > 1]
    return {name: sorted(set(values)) for name, values in marks.items() if values}


def _evident_marks(values: np.ndarray, given: Sequence[float]) -> list[float]:
    """Usual marks that repeat at either end of a column. Taking a real value for one costs little,
    since a model still knows which tracks had it."""
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if not given and not any(end in _USUAL_MARKS or np.isinf(end) for end in ends):
        return []
    distinct, times = np.unique(
        values[np.isfinite(values) & ~np.isin(values, given)], return_counts=True
    )
    if len(distinct) < _FEWEST_DISTINCT:
        return []
    found = []
    for end in (slice(None), slice(None, None, -1)):
        for value, count in zip(distinct[end], times[end], strict=True):
            if value not in _USUAL_MARKS or count < max(_FEWEST_MARKED, 10 * np.median(times)):
                break
            found.append(float(value))
    return found


def _varies(name: str, sample: TrackSample, meaning: TrackColumns, is_required: bool) -> bool:
    values = meaning.cleaned({name: sample.values(name)})[name]
    measured = values[np.isfinite(values)]
    if len(measured) and np.ptp(measured) > 0:
        return True
    if is_required:
        what = f"{measured[0]:g} for every track that has it" if len(measured) else "always missing"
        raise InputError(f"{name} is {what}, so it tells nothing; leave it out, or check the input")
    return False
