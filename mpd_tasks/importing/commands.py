"""`recochain import-tmva` and `recochain import-onnx`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import mpd_tasks
from recochain.cli import options

Missing = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]VALUE", help="What the training had in place of NaN."),
]
Momentum = Annotated[
    str | None, Option(metavar="COLUMN", help="The momentum, in GeV/c; by default p.")
]


def import_tmva(
    weights: Annotated[
        list[Path],
        Argument(
            metavar="WEIGHTS.xml...", help="One file, or one for each interval, lowest first."
        ),
    ],
    output: options.ModelOutput,
    missing: Missing = None,
    momentum: Momentum = None,
    intervals: Annotated[
        str | None, Option(metavar="P0,P1", help="Momentum edges, one more than there are files.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a TMVA MLP or BDT into a model for ElectronPID."""
    settings = options.given(momentum=momentum, intervals=intervals, overwrite=overwrite)
    card = mpd_tasks.import_tmva(weights, output, missing=options.marks(missing), **settings)
    _report(output, card)


def import_onnx(
    classifier: Annotated[
        Path, Argument(metavar="CLASSIFIER.onnx", help="From XGBoost, scikit-learn or the like.")
    ],
    output: options.ModelOutput,
    features: Annotated[
        str | None, Option(metavar="A,B", help="The columns, in the order of the training.")
    ] = None,
    missing: Missing = None,
    momentum: Momentum = None,
    signal_class: Annotated[
        str | None, Option(metavar="LABEL", help="The electrons' label, or else their index.")
    ] = None,
    score_output: Annotated[
        str | None, Option(metavar="NAME", help="The output with the scores, among several.")
    ] = None,
    scores_are: Annotated[
        str, Option(metavar="probabilities|logits|raw", help="Logits are made probabilities.")
    ] = "probabilities",
    overwrite: options.Overwrite = False,
) -> None:
    """Turn your own ONNX classifier into a model for ElectronPID."""
    settings = options.given(
        features=features,
        missing=options.marks(missing),
        momentum=momentum,
        signal_class=signal_class,
        score_output=score_output,
        scores_are=scores_are,
        overwrite=overwrite,
    )
    _report(output, mpd_tasks.import_onnx(classifier, output, **settings))


def _report(output: Path, card: Any) -> None:
    from mpd_tasks.importing.common import in_words

    print(f"Wrote {output}", *in_words(card), sep="\n")
