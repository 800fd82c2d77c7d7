"""A third party's package: a task, a chain, a reader and a subcommand."""

from typing import ClassVar

from recochain import Chain, EventTask, Spelling, reads, writes


class Crossings(Spelling):
    collection = "Crossing"
    branches = ("ETofPoint",)
    dtypes: ClassVar = {"loss": "float32"}
    other_names: ClassVar = {"loss": ("fELoss",)}


class StsCounter(EventTask):
    """Counts the crossings."""

    crossings: str = reads("Crossing", "loss")
    total: str = writes("Total", per_event=True, n="int32")

    def exec(self, event):
        return {self.total: {"n": len(event[self.crossings]["loss"])}}


def chain():
    return Chain([StsCounter()])


def train_nothing(word: str):
    """Says a word."""
    print(word.upper())
