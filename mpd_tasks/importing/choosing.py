"""Finds the features, the output and the signal class of an ONNX classifier, or asks for them."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from recochain.errors import ConfigurationError, InputError, choices, listing
from recochain.models.foreign import Port

# Labels of background and signal that need no asking.
_USUAL_LABELS = (["0", "1"], ["-1", "1"])
_ROUNDING = 1e-3


def features(ports: Sequence[Port], names: Sequence[str] | None) -> dict[Port, Sequence[str]]:
    """The columns for each input: by name if the inputs are called so, and otherwise in order."""
    own, widths = [port.name for port in ports], [port.width for port in ports]
    if not ports:
        raise InputError("the classifier has no inputs; export it again")
    is_one_each = set(widths) == {1}
    if is_one_each and (names is None or set(names) == set(own)):
        return {port: [port.name] for port in ports}
    if names is None:
        raise ConfigurationError(
            "the classifier does not name its columns; give them in the order of the training, "
            "with --features A,B,C (features=)"
        )
    if widths == [0]:
        widths = [len(names)]
    if 0 in widths:
        raise InputError("the classifier's inputs do not state their widths; export it with them")
    if sum(widths) != len(names):
        raise ConfigurationError(
            f"the classifier takes {sum(widths)} features, but --features has {len(names)}; its "
            f"inputs are: {listing(own)}"
        )
    if is_one_each and any(n in own and n != theirs for n, theirs in zip(names, own, strict=True)):
        raise ConfigurationError(
            f"--features renames the inputs, so it must keep their order: {listing(own)}"
        )
    ends = accumulate(widths)
    return {p: names[end - n : end] for p, n, end in zip(ports, widths, ends, strict=True)}


def output(known: Sequence[str], asked: str | None) -> str:
    if not known:
        raise InputError("the classifier gives only labels; export it with its probabilities")
    if asked is None and len(known) > 1:
        raise ConfigurationError(
            f"say which output has the scores with --score-output (score_output=): {listing(known)}"
        )
    if asked is not None and asked not in known:
        raise ConfigurationError(f"the classifier has no scores '{asked}'; {choices(asked, known)}")
    return asked or known[0]


def signal(width: int, labels: list[str] | None, asked: str | int | None) -> tuple[int, str | None]:
    """The electrons' column and label."""
    if width == 1:
        if asked is not None:
            raise ConfigurationError("the output is one number for a track; drop --signal-class")
        return 0, None
    if asked is None and labels in _USUAL_LABELS and width == 2:
        return 1, "1"
    if labels is None or len(labels) != width:
        labels = [str(index) for index in range(width)]
    if str(asked) not in labels or asked is None:
        raise ConfigurationError(
            f"name the electrons' class with --signal-class (signal_class=): {listing(labels)}"
        )
    return labels.index(str(asked)), str(asked)


def require_kind(trial: np.ndarray, kind: str, name: str) -> None:
    """`trial` has a row of scores for each of some invented tracks."""
    rows = trial[np.isfinite(trial).all(axis=1)]
    adds_up = trial.shape[1] == 1 or np.allclose(rows.sum(axis=1), 1, atol=_ROUNDING)
    are_probabilities = adds_up and (abs(rows - 0.5) <= 0.5 + _ROUNDING).all()
    if kind == "probabilities" and not are_probabilities:
        raise ConfigurationError(
            f"the output '{name}' is not a probability; give --scores-are logits (scores_are=) to "
            "make it one, or --scores-are raw to keep it as it is"
        )
