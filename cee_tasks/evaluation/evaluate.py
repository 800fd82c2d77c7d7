"""Runs centrality models over events with a true b, and gathers their figures."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from pydantic import field_validator

from cee_tasks.evaluation import attention, page
from cee_tasks.evaluation.cross_section import Percentiles
from cee_tasks.evaluation.metrics import CLASS_EDGES, Outcome, classes, profile, summary
from cee_tasks.evaluation.prior import Prior, prior_weights, weighted_quantile
from cee_tasks.evaluation.sample import SHARES, collection_for, truth_chain, wall_of
from cee_tasks.evaluation.variations import varied
from cee_tasks.reco.centrality import CentralityEstimator
from cee_tasks.reco.inference import estimates
from cee_tasks.reco.phase_space import BINS, TRANSVERSE_RANGE
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.header import reacted, require_distinct
from recochain.io.spill import spilled
from recochain.models.evaluation import Candidate, EvaluationOptions, HeldOut
from recochain.parameters import parameter
from recochain.report import Report
from recochain.schema import EVENT, Schemas
from recochain.source import SAMPLE_EVENTS, Source
from recochain.strips.wall import Wall
from recochain.task import BaseTask, Filter

_HITS = collection_for(None)
_MIGRATION_FM = 1.5


class CentralityEvaluation(EvaluationOptions):
    prior: Prior | None = parameter(None, "the events' weights; by default the first model's")
    b_range: tuple[float, float] | None = parameter(None, "only this true b, in fm")
    variations: bool = parameter(False, "test on worse detectors too")

    @field_validator("b_range")
    @classmethod
    def _rises(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] > limits[1]:
            raise ValueError("give the lower limit first")
        return limits


class WithinRange(Filter):
    b_range: tuple[float, float]

    def exec(self, chunk: Chunk) -> np.ndarray:
        b, (low, high) = chunk[EVENT]["b"], np.array(self.b_range, np.float32)
        return (low <= b) & (b <= high)


def evaluate_centrality(
    candidates: Sequence[Candidate],
    source: Source,
    output: str | os.PathLike[str],
    settings: Mapping[str, Any],
    **options: Any,
) -> dict[str, Any]:
    chosen = CentralityEvaluation(**options)
    report = Report("Centrality models", output, chosen.overwrite)
    selection: list[BaseTask] = [WithinRange(b_range=chosen.b_range)] if chosen.b_range else []
    if chosen.held_out:
        selection.append(HeldOut.from_all(candidates, SHARES))
    acceptances = [candidate.model.card.details["acceptance"] for candidate in candidates]
    if _has_phase_space(source):
        acceptances += ["total", "forward"]
    chain = truth_chain(acceptances, settings, chosen.seed, selection)
    run = chain.start(source, **chosen.for_run())
    events, wall = spilled(run.chunks(), run.plan.written), wall_of(chain)
    if not len(events):
        raise InputError("there are no events to test on; check the input and the selection")
    require_distinct(events[EVENT]["uid"], "the errors would be too small")
    b = events[EVENT]["b"]
    prior = chosen.prior or candidates[0].model.card.training["prior"]
    weights = {name: prior_weights(b, name) for name in get_args(Prior)}
    warnings: list[str] = []
    outcomes, models = {}, {}
    for candidate in candidates:
        card = candidate.model.card
        rows = events[collection_for(card.details["acceptance"])]
        seen, notes = candidate.seen(events[EVENT]["uid"])
        warnings += notes + _doubts(candidate, events, run.plan.written)
        found = estimates(candidate.model, card, rows)
        if (unanswered := np.isnan(found["b"]).mean()) == 1:
            raise InputError(
                f"{candidate.name} can estimate none of these events; give events "
                "with hits like those of its training"
            )
        if unanswered > 0.01:
            warnings.append(
                f"{candidate.name} gives no estimate for {unanswered:.0%} of these events, which "
                "its figures leave out."
            )
        outcomes[candidate.name] = Outcome.of(b, weights[prior], found)
        figures = models[candidate.name] = _figures(candidate, events[EVENT], found, weights, prior)
        figures["share_seen_in_training"] = seen
        if chosen.variations and wall and not card.details["acceptance"]:
            figures["variations"] = _variations(candidate, events, wall, weights[prior])
    metrics = {
        **summary(outcomes[candidates[0].name]),
        "prior": prior,
        "b_range": [b.min(), b.max()],
        "summary": [page.headline(name, figures, prior) for name, figures in models.items()],
        "warnings": warnings,
        "models": models,
        "provenance": run.provenance(),
    }
    page.fill(report, metrics, outcomes, _observables(events))
    for candidate in candidates:
        if wall and "attention" in candidate.model.outputs:
            attention.add_figure(report, candidate, events[_HITS], wall)
    return report.write(metrics)


def _has_phase_space(source: Source) -> bool:
    """Our transport's particles say whether each acceptance holds them."""
    particles = source.schema("Particle")
    return particles is not None and {"in_forward", "in_total"} <= particles.fields.keys()


def _doubts(candidate: Candidate, events: Chunk, schemas: Schemas) -> list[str]:
    """What would stop a run is only reported here, since the truth shows the damage."""
    image = collection_for(candidate.model.card.details["acceptance"] or "total")
    estimator = CentralityEstimator(model=candidate.path, image=image)
    doubts = []
    try:
        estimator.connect(schemas)
        estimator.check(events.slice(0, min(len(events), SAMPLE_EVENTS)))
    except InputError as refusal:
        doubts.append(f"A run of {candidate.name} would stop on these events: {refusal}")
    (low, high), b = candidate.model.card.training["b_range"], events[EVENT]["b"]
    if (beyond := np.mean((b < low - 0.2) | (b > high + 0.2))) > 0.01:
        doubts.append(
            f"{beyond:.0%} of these events lie outside the {low:.1f} to {high:.1f} fm that "
            f"{candidate.name} was trained on; choose them with --b-range."
        )
    return doubts


def _figures(
    candidate: Candidate,
    header: Collection,
    found: Mapping[str, np.ndarray],
    weights: Mapping[Prior, np.ndarray],
    prior: Prior,
) -> dict[str, Any]:
    card, b = candidate.model.card, header["b"]
    by_prior = {name: Outcome.of(b, values, found) for name, values in weights.items()}
    outcome, uniform = by_prior[prior], by_prior["flat"]
    reactions = weights[prior] * reacted(header)
    of_reactions = Outcome.of(b, reactions, found)
    if stored := card.details["cross_section"]:
        edges = Percentiles(**stored).b_at(CLASS_EDGES)
    else:
        edges = np.array([weighted_quantile(b, reactions + 1e-12, e / 100) for e in CLASS_EDGES])
    return {
        **summary(outcome),
        "kind": card.kind,
        "hash": candidate.model.hash,
        "trained_with": {key: card.training[key] for key in ("prior", "b_range", "events")},
        "unanswered": len(b) - len(outcome.b),
        **{name: summary(each) for name, each in by_prior.items()},
        "unweighted": summary(Outcome.of(b, np.ones(len(b)), found)),
        "mae_against_b": profile(uniform.true, abs(uniform.miss), uniform.weights),
        "bias_against_b": profile(uniform.true, uniform.miss, uniform.weights),
        "coverage_against_estimate": profile(outcome.b, outcome.covered, outcome.weights, 1.0),
        "cross_section": stored and stored["barn"],
        "reactions": summary(of_reactions),
        "classes": [
            each
            for each in classes(of_reactions, edges)
            if _is_whole(each["b_range"], b, card.training["b_range"])
        ],
    }


def _is_whole(limits: Sequence[float], b: np.ndarray, trained: Sequence[float]) -> bool:
    """A class looks purer than it is when the events that migrate into it are not in the sample."""
    low = max(limits[0] - _MIGRATION_FM, trained[0])
    high = min(limits[1] + _MIGRATION_FM, trained[1])
    # A finite sample stops a little short of its range, above all at small b.
    return bool(b.min() <= low + 1 and b.max() >= high - 0.3)


def _variations(
    candidate: Candidate, events: Chunk, wall: Wall, weights: np.ndarray
) -> dict[str, Any]:
    b, model = events[EVENT]["b"], candidate.model
    return {
        name: summary(Outcome.of(b, weights, estimates(model, model.card, hits)))
        for name, hits in varied(events[_HITS], wall)
    }


def _observables(events: Chunk) -> dict[str, np.ndarray]:
    """The collision features of the paper's figure 10, as far as the input has them."""
    found = {"eTOF hits": events[_HITS].counts} if _HITS in events.collections else {}
    transverse = np.linspace(*TRANSVERSE_RANGE, 2 * BINS + 1)[1::2]
    for acceptance in ("total", "forward"):
        if rows := events.collections.get(collection_for(acceptance)):
            spectrum = rows["image"].sum(1)
            found[f"multiplicity, {acceptance}"] = spectrum.sum(1)
            found[f"sum of pT / m, {acceptance}"] = spectrum @ transverse
    return found
