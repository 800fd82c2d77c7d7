"""Typed, validated and immutable settings."""

import inspect
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from recochain.errors import ConfigurationError, choices


def parameter(default: Any = ..., help: str = "", **limits: Any) -> Any:
    """Declare a parameter with its help text. `limits` are pydantic's: gt, ge, lt, le."""
    return Field(default, description=help, **limits)


def explain(error: ValidationError) -> str:
    """Pydantic's findings on one line."""
    findings = []
    for found in error.errors():
        where = ".".join(map(str, found["loc"]))
        what = found["msg"].removeprefix("Value error, ")
        if found["type"] == "missing":
            findings.append(f"'{where}' is required")
        elif where:
            findings.append(f"{where}={found['input']!r:.60}: {what}")
        else:
            findings.append(what)
    return "; ".join(findings)


class Parameters(BaseModel):
    """Annotated class attributes are parameters. Attributes that start with `_` are scratch."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        protected_namespaces=(),
        defer_build=True,
    )

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        owner, known = type(self).__name__, type(self).model_fields
        if positional:
            raise ConfigurationError(f"{owner} takes its parameters by name: {', '.join(known)}")
        for name in values.keys() - known.keys():
            raise ConfigurationError(f"{owner} has no parameter '{name}'; {choices(name, known)}")
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise ConfigurationError(f"{owner}: {explain(error)}") from None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Copies and workers rebuild an object from its parameters, so other state would be lost.
        if "__init__" in vars(cls):
            raise ConfigurationError(
                f"{cls.__name__} cannot have an __init__; declare parameters as `cut: float = 1`, "
                "and build tables in init(self, run)"
            )
        for name, value in vars(cls).items():
            if isinstance(value, FieldInfo) and name not in inspect.get_annotations(cls):
                raise ConfigurationError(
                    f"{cls.__name__}.{name} needs a type, as in `{name}: str = ...`"
                )

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise ConfigurationError(
                f"{type(self).__name__}.{name} cannot be assigned; give parameters when making it "
                f"or with replace(), and call scratch attributes _{name}"
            )
        super().__setattr__(name, value)

    def given(self) -> dict[str, Any]:
        """The parameters that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some parameters changed."""
        return type(self)(**{**self.given(), **changes})

    def __getstate__(self) -> dict[Any, Any]:
        # Open models and tables stay behind; the receiving process opens its own.
        values = {name: getattr(self, name) for name in type(self).model_fields}
        return {**super().__getstate__(), "__dict__": values}
