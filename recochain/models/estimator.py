"""What the tasks that run a model share."""

import threading
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from recochain.errors import ConfigurationError
from recochain.models.model import Model
from recochain.parameters import parameter
from recochain.task import Task

# Since Python 3.12, threads may enter a cached property together.
_OPENING = threading.RLock()


class Estimator(Task):
    # The `task` that a model's card has to name.
    model_task: ClassVar[str]

    model: Path | None = parameter(None, "ONNX file, or a bundled model's name; required")
    threads: int = parameter(1, "threads of onnxruntime", ge=1)
    check_inputs: bool = parameter(True, "refuse inputs that are unlike the training data")

    @cached_property
    def loaded(self) -> Model:
        """The model, opened on first use in each process."""
        if self.model is None:
            raise ConfigurationError(
                f"{self.label} needs a model; name one with --model (model=), "
                "or make one with `recochain train`"
            )
        with _OPENING:
            if "loaded" not in vars(self):
                vars(self)["loaded"] = Model(self.model, self.model_task, self.threads)
        return vars(self)["loaded"]

    def __deepcopy__(self, memo: Any = None) -> Self:
        # An open model cannot be copied.
        return self.replace()

    def conditions(self) -> dict[str, Any]:
        return {"model": self.loaded.hash}
