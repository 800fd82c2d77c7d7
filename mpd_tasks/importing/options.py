"""The options of `import-tmva` and `import-onnx`."""

from collections.abc import Sequence
from typing import Literal

from pydantic import field_validator

from mpd_tasks.option_types import Edges, Features, Marks, require_read
from recochain.parameters import Parameters, parameter


class ImportOptions(Parameters):
    missing: Marks = parameter({}, "what the training had in place of NaN")
    momentum: str = parameter("p", "the column with the momentum", min_length=1)
    overwrite: bool = parameter(False, "replace an existing model")

    @field_validator("missing")
    @classmethod
    def _one_for_each_column(cls, missing: Marks) -> Marks:
        if any(len(set(marks)) > 1 for marks in missing.values()):
            raise ValueError("NaN can become only one number; give one for each column")
        return missing

    def marks(self, columns: Sequence[str]) -> dict[str, float]:
        require_read(self.missing, columns)
        found = {name: self.missing.get(name, self.missing.get("*")) for name in columns}
        return {name: marks[0] for name, marks in found.items() if marks}


class TmvaOptions(ImportOptions):
    intervals: Edges | None = parameter(None, "momentum edges, one more than there are files")


class OnnxOptions(ImportOptions):
    features: Features | None = parameter(None, "the columns, in the order of the training")
    score_output: str | None = parameter(None, "the output with the scores, if there are several")
    signal_class: str | int | None = parameter(None, "the electrons' label, or else their index")
    scores_are: Literal["probabilities", "logits", "raw"] = parameter(
        "probabilities", "logits get a sigmoid or a softmax; raw scores may have any range"
    )
