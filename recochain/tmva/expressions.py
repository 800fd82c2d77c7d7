"""Parses the ROOT formula of an input variable. No part of its text is ever run."""

import re
from collections.abc import Mapping

import numpy as np

from recochain import limits
from recochain.errors import InputError
from recochain.models.builder import Value
from recochain.tmva.document import unsupported
from recochain.tmva.functions import CONSTANTS, FUNCTIONS, OPERATORS, Function

_TOKEN = re.compile(
    r"(?P<number>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)"
    r"|(?P<name>[A-Za-z_]\w*((::|\.)[A-Za-z_]\w*|\[\d+\])*)"
    r"|\*\*|&&|\|\||[<>=!]=|<<|>>|\S",
    re.ASCII,
)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# Loosest first.
_LEVELS = (("||",), ("&&",), _COMPARISONS, ("+", "-"), ("*", "/"))

# A column, a number, or a function of so many of the values before it.
Step = str | float | tuple[Function, int]


class Expression:
    def __init__(self, text: str) -> None:
        if len(text) > limits.FORMULA_LENGTH:
            raise _refusal(text, f"over {limits.FORMULA_LENGTH} characters")
        try:
            self._steps = _Parser(text).steps
        except RecursionError:
            raise _refusal(text, "too many brackets") from None
        self.columns = list(dict.fromkeys(s for s in self._steps if isinstance(s, str)))
        if not self.columns:
            raise _refusal(text, "no column")
        self.is_column = len(self._steps) == 1

    def of(self, columns: Mapping[str, Value]) -> Value:
        """Computed in float64 and rounded once, as in training."""
        first = columns[self.columns[0]]
        if self.is_column:
            return first
        stack: list[Value] = []
        for step in self._steps:
            if isinstance(step, str):
                stack.append(columns[step].astype(np.float64))
            elif isinstance(step, tuple):
                function, count = step
                stack[-count:] = [function(*stack[-count:])]
            else:
                stack.append(first.graph.constant(step, np.float64))
        return stack[0].astype(np.float32)


def _refusal(text: str, what: str) -> InputError:
    shown = " ".join(text[:200].split())
    return unsupported(
        f"{what} in the variable '{shown}'", "train on a column that holds its value"
    )


class _Parser:
    """Recursive descent, which leaves `steps` in postfix order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.steps: list[Step] = []
        self._left = list(_TOKEN.finditer(text))[::-1]
        self._choice()
        if self._left:
            raise self._unexpected()

    def _unexpected(self) -> InputError:
        return _refusal(self.text, f"'{self._left[-1][0]}'" if self._left else "an open end")

    def _accept(self, *symbols: str) -> str | None:
        return self._left.pop()[0] if self._left and self._left[-1][0] in symbols else None

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._unexpected()

    def _choice(self) -> None:
        self._binary(0)
        if self._accept("?"):
            self._choice()
            self._expect(":")
            self._choice()
            self.steps.append((OPERATORS["?"], 3))

    def _binary(self, level: int) -> None:
        if level == len(_LEVELS):
            return self._signed()
        self._binary(level + 1)
        while symbol := self._accept(*_LEVELS[level]):
            self._binary(level + 1)
            self.steps.append((OPERATORS[symbol], 2))
            # ROOT does not group a<b==c as C does, so the second sign is left to be refused.
            if symbol in _COMPARISONS:
                break

    def _signed(self, is_exponent: bool = False) -> None:
        if symbol := self._accept("-", "+", "!"):
            self._signed(is_exponent)
            if symbol != "+":
                self.steps.append((OPERATORS["negative" if symbol == "-" else symbol], 1))
            return
        self._operand()
        # Likewise a^b^c.
        if not is_exponent and self._accept("^", "**"):
            self._signed(is_exponent=True)
            self.steps.append((OPERATORS["^"], 2))

    def _operand(self) -> None:
        if self._accept("("):
            self._choice()
            return self._expect(")")
        if not self._left or self._left[-1].lastgroup is None:
            raise self._unexpected()
        token = self._left.pop()
        word = token[0]
        if token.lastgroup == "number":
            self.steps.append(float(word))
        elif word in CONSTANTS:
            self.steps.append(CONSTANTS[word])
            if self._accept("("):
                self._expect(")")
        elif self._accept("("):
            self._call(word)
        elif "::" in word:
            raise _refusal(self.text, word)
        else:
            self.steps.append(word)

    def _call(self, name: str) -> None:
        if not any(name == known for known, _ in FUNCTIONS):
            raise _refusal(self.text, f"the function {name}")
        count = 0
        while not count or self._accept(","):
            self._choice()
            count += 1
        self._expect(")")
        if (name, count) not in FUNCTIONS:
            raise _refusal(self.text, f"{name} with {count} arguments")
        self.steps.append((FUNCTIONS[name, count], count))
