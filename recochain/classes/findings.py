"""What the user has to know about a result."""

from dataclasses import dataclass, field

from recochain.errors import refusal


@dataclass
class Findings:
    strict: bool
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def refuse(self, cause: str, remedy: str) -> None:
        """Stop; or, when the user has switched the checks off, go on with a warning."""
        if self.strict:
            raise refusal(cause, remedy)
        self.warn(cause)
