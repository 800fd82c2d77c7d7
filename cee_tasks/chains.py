"""The chains that `recochain run` knows by name."""

import cee_tasks
from recochain.chain import Chain


def digi() -> Chain:
    return Chain([cee_tasks.Digitizer(), cee_tasks.HitBuilder()])


def reco() -> Chain:
    return Chain([digi(), cee_tasks.CentralityEstimator()], reuse=True)
