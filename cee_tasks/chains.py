"""The chains that `recochain run` knows by name."""

from collections.abc import Mapping
from typing import Any, Self

import cee_tasks
from recochain.chain import Chain


def digi() -> Chain:
    return Chain([cee_tasks.Digitizer(), cee_tasks.HitBuilder()])


class _Reco(Chain):
    """A model of phase-space images gets their binner in place of the eTOF's tasks."""

    def configure(self, settings: Mapping[str, Any]) -> Self:
        model = settings.get("CentralityEstimator.model", settings.get("model"))
        acceptance = model and cee_tasks.CentralityEstimator(model=model).acceptance
        if acceptance:
            self.tasks = [cee_tasks.PhaseSpaceBinner(acceptance=acceptance), self.tasks[-1]]
        return super().configure(settings)


def reco() -> Chain:
    return _Reco([digi(), cee_tasks.CentralityEstimator()], reuse=True)
