"""What every kind of event file offers, and how a failure to read one is reported."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recochain.errors import CorruptInput, InputError, RecochainError, one_line
from recochain.io.layout import Layout


@contextmanager
def reading(what: object, kind: str = "ROOT") -> Iterator[None]:
    """Report a failure inside uproot or pyarrow, which have no one type of error, as bad input."""
    try:
        yield
    except InputError as error:
        if str(what) in str(error):
            raise
        raise error.at(f"{what}: ") from error
    except (RecochainError, MemoryError):
        raise
    except Exception as error:
        if "not a ROOT file" in str(error):
            raise CorruptInput(
                f"{what} is not a ROOT file; check the path (a table ends in .csv or .parquet, a "
                "list of files in .list, and a generator's text goes through `recochain convert`)"
            ) from error
        raise CorruptInput(
            f"{what} cannot be read: it is truncated, damaged or not a {kind} file "
            f"({one_line(error)}); copy or write it again"
        ) from error


class EventFile(ABC):
    """`record` is recochain's provenance, or None in another program's file. `identity` keys
    the uids of events that come without one."""

    name: str
    tree_name: str
    n_events: int
    uuid: str
    identity: str
    record: dict[str, Any] | None
    layout: Layout

    @abstractmethod
    def close(self) -> None: ...
