"""What every import does around the classifier: its files, missing values and the card."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from mpd_tasks.importing.options import ImportOptions
from mpd_tasks.reco.track_columns import TrackColumns, roles_among
from recochain.errors import InputError
from recochain.io.atomic import check_output
from recochain.io.text import read_bytes
from recochain.models.builder import Value
from recochain.models.card import Card, InputField
from recochain.models.saving import model_path, save

File = str | os.PathLike[str]
_GZIP = b"\x1f\x8b"


def checked_output(output: File, sources: Sequence[Path], options: ImportOptions) -> Path:
    path = model_path(output)
    check_output(path, options.overwrite, map(str, sources))
    return path


def content_of(path: Path, largest: int) -> bytes:
    if not path.is_file():
        raise InputError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}; check the path"
        )
    content = read_bytes(path, "classifier", largest, "check the path, or train a smaller model")
    if content.startswith(_GZIP):
        raise InputError(f"{path} is compressed; unpack it with gunzip")
    return content


def origin(path: Path, content: bytes) -> dict[str, str]:
    return {"file": path.name, "sha256": hashlib.sha256(content).hexdigest()}


def filled(columns: Mapping[str, Value], marks: Mapping[str, float]) -> dict[str, Value]:
    """With the training's marks in place of NaN."""
    return {n: v.op("IsNaN").where(marks[n], v) if n in marks else v for n, v in columns.items()}


def publish(
    graph: onnx.ModelProto,
    path: Path,
    options: ImportOptions,
    *,
    kind: str,
    inputs: Mapping[str, InputField | None],
    score: str,
    origins: list[dict[str, Any]],
    **details: Any,
) -> Card:
    """`score` says in words what the score is."""
    marks = {name: [mark] for name, mark in options.marks(list(inputs)).items()}
    for name, (mark,) in marks.items():
        seen = inputs[name]
        if (
            name in options.missing
            and seen
            and not seen.smallest <= np.float32(mark) <= seen.largest
        ):
            raise InputError(
                f"the training had {name} from {seen.smallest:g} to {seen.largest:g}, so its mark "
                f"was not {mark:g}; correct --missing"
            )
    columns = TrackColumns(momentum=options.momentum, missing=marks, roles=roles_among(inputs))
    card = Card(
        task="ElectronPID",
        kind=kind,
        inputs=inputs,
        outputs={"score": score},
        training={"imported_from": origins},
        metrics={},
        details={"columns": columns.model_dump()}
        | {n: v for n, v in details.items() if v is not None},
    )
    save(graph, card, np.empty(0, np.uint64), path, options.overwrite)
    return card


def in_words(card: Card) -> list[str]:
    """What a user should know of an imported model."""
    marks = card.details["columns"]["missing"]
    lines = [f"Inputs: {', '.join(card.inputs)}.", f"Score: {card.outputs['score']}."]
    if marks:
        lines.append(f"NaN becomes: {', '.join(f'{n} = {v:g}' for n, (v,) in marks.items())}.")
    if len(marks) < len(card.inputs):
        where = "NaN in another column" if marks else "NaN"
        if card.details.get("takes_nan"):
            lines.append(f"{where} goes to the classifier, which has a rule for it.")
        else:
            lines.append(
                f"{where} gives the score NaN; --missing names what the training had there."
            )
    return [*lines, "To select, give ElectronPID a threshold."]
