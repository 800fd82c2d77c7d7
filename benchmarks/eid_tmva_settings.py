"""TMVA's options: those that were tried on validation tracks, and those that were chosen."""

import math

from eid_tmva_fits import RAW, Setting


def mlp(layers, neuron, rate, decay, cycles=20):
    return "MLP", (
        f"HiddenLayers={layers}:NeuronType={neuron}:NCycles={cycles}:LearningRate={rate}:"
        f"DecayRate={decay}:EstimatorType=CE:TestRate=1000"
    )


def gradient(trees, depth, shrinkage, node=0.2):
    return "BDT", (
        f"BoostType=Grad:NTrees={trees}:MaxDepth={depth}:Shrinkage={shrinkage}:"
        f"MinNodeSize={node}%:nCuts=40:UseBaggedBoost:BaggedSampleFraction=0.5"
    )


def deep(widths, neuron, phases=((3e-3, 10), (3e-4, 10)), batch=128):
    layout = ",".join(f"DENSE|{width}|{neuron}" for width in widths)
    strategy = "|".join(
        f"Optimizer=ADAM,LearningRate={rate},BatchSize={batch},MaxEpochs={n},ConvergenceSteps={n}"
        for rate, n in phases
    )
    return "DL", (
        f"Layout={layout},DENSE|1|LINEAR:ErrorStrategy=CROSSENTROPY:WeightInitialization=XAVIER:"
        f"Architecture=CPU:ValidationSize=10%:TrainingStrategy={strategy}"
    )


# The best trial of each method, in more and smaller steps. DL is TMVA's newer network.
CHOSEN = {
    "TMVA MLP": Setting(*mlp("32", "sigmoid", 0.4, 0.07, cycles=40), 1, 10),
    "TMVA DL": Setting(*deep([64, 32], "TANH", [(3e-3, 20), (6e-4, 12), (1e-4, 8)]), 0.75),
    "TMVA BDT": Setting(*gradient(250, 5, 0.12), 0.5),
}

# A trial is fitted in these intervals, to so many tracks in each.
TRIAL_INTERVALS, TRIAL_ROWS = (1, 4), 50_000
_WEIGHTINGS = (1, math.inf), (1, 10), (0.5, math.inf), (0, math.inf)
_ADABOOST = "BoostType=AdaBoost:NTrees=100:MaxDepth=5:AdaBoostBeta=0.3:MinNodeSize=0.2%:nCuts=40"
TRIALS = [
    *(Setting(*mlp("16", "tanh", 0.02, 0.05), *weighting) for weighting in _WEIGHTINGS),
    Setting(*mlp("16", "tanh", 0.02, 0.2), 1, 10),
    Setting(*mlp("16", "tanh", 0.06, 0.1), 1, 10),
    Setting(*mlp("32", "tanh", 0.04, 0.1), 1, 3),
    Setting(*mlp("24,12", "tanh", 0.02, 0.2), 1, 10),
    Setting(*mlp("24,12", "tanh", 0.02, 0.2), 0.75, 30),
    Setting(*mlp("24,12", "ReLU", 0.01, 0.2), 1, 10),
    Setting(*mlp("16", "radial", 0.03, 0.1), 1, 10),
    *(Setting(*mlp("16", "sigmoid", 0.2, 0.1), *w) for w in ((1, 10), (1, 50), (0.75, 30))),
    Setting(*mlp("24,12", "sigmoid", 0.2, 0.1), 1, 10),
    Setting(*mlp("32", "sigmoid", 0.4, 0.1), 1, 10),
    *(Setting(*gradient(100, 5, 0.2), *w) for w in (*_WEIGHTINGS, (0.75, math.inf))),
    Setting(*gradient(100, 8, 0.15, node=0.05), 0.75),
    Setting("BDT", _ADABOOST, 0.5),
    *(Setting(*deep([64, 32], "TANH"), *w) for w in (*_WEIGHTINGS, (0.75, math.inf))),
    Setting(*deep([64, 64, 32], "RELU"), 0.75),
    Setting(*deep([96, 96, 48], "RELU", [(3e-3, 15), (5e-4, 10), (1e-4, 5)], 256), 0.75),
]

# No options at all, and -1 for what is missing. Its 500 cycles allow only a few tracks.
DEFAULTS, DEFAULTS_ROWS = Setting("MLP", "", inputs=RAW, split=""), 10_000
