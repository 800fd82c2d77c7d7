"""The state of an unfinished training, kept beside the model that it will become."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from recochain.engine.provenance import versions
from recochain.errors import ConfigurationError, InputError, one_line
from recochain.extras import require_extra
from recochain.io.atomic import published
from recochain.models.sample import TrainingOptions

# These leave the model as it is.
_FREE_OPTIONS = {"workers", "chunk", "progress", "overwrite", "resume"}


class Checkpoint:
    """Making one refuses to lose an earlier attempt, before any work is done. Only
    reading or writing the file needs torch."""

    def __init__(self, model: Path, options: TrainingOptions) -> None:
        self.path = model.with_name(f"{model.name}.checkpoint")
        self._options = options
        self._identity: dict[str, str] = {}
        if self.path.exists() and not (options.resume or options.overwrite):
            raise ConfigurationError(
                f"{self.path} holds an unfinished training; go on with --resume, or start again "
                "with --overwrite"
            )

    def bind(self, data: Iterable[np.ndarray]) -> None:
        """Tie it to the arrays that training reads."""
        digest = hashlib.blake2b()
        for values in data:
            digest.update(values.data)
        options = {name: repr(value) for name, value in self._options if name not in _FREE_OPTIONS}
        self._identity = options | {"input": digest.hexdigest()}
        # A training that never reads it must not remove another's either.
        self.load("cpu")

    def load(self, device: str) -> dict[str, Any] | None:
        if not (self._options.resume and self.path.exists()):
            return None
        require_extra("train", f"resuming from {self.path}")
        import torch

        try:
            state = torch.load(self.path, device, weights_only=True)
            earlier = state.pop("identity")
        except Exception as error:  # torch's errors share no base class
            raise InputError(f"{self.path} is damaged ({one_line(error)}); delete it") from error
        for name, value in self._with_software().items():
            if earlier.get(name) != value:
                raise ConfigurationError(
                    f"{self.path} was made with another {name}; repeat that command, or start "
                    "again with --overwrite in place of --resume"
                )
        return state

    def save(self, state: dict[str, Any]) -> None:
        import torch

        with published(self.path, overwrite=True) as temporary:
            torch.save(state | {"identity": self._with_software()}, temporary)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _with_software(self) -> dict[str, str]:
        return self._identity | {"software": repr(versions("torch"))}
