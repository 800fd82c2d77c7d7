"""What a run did: time per task, the cut flow, counters and accumulated results."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass
class TaskReport:
    kind: str
    seconds: float = 0.0
    events_in: int = 0
    events_out: int = 0
    counters: Counter[str] = field(default_factory=Counter)

    def add(self, other: "TaskReport") -> None:
        self.seconds += other.seconds
        self.events_in += other.events_in
        self.events_out += other.events_out
        self.counters.update(other.counters)


@dataclass(frozen=True)
class Loss:
    """Corrupt input that was left out: a half-open range of entries, or None for a whole file."""

    path: str
    entries: tuple[int, int] | None
    cause: str

    def __str__(self) -> str:
        if self.entries is None:
            return self.cause if self.path in self.cause else f"{self.path}: {self.cause}"
        return f"{self.path}, entries {self.entries[0]}:{self.entries[1]}: {self.cause}"


@dataclass
class Summary:
    """`tasks` and `results` are keyed by task name. `seconds` is the time on the clock; the
    other times are summed over the workers. `skipped` has stages, and `corrupt` has input."""

    tasks: dict[str, TaskReport]
    results: dict[str, Any] = field(default_factory=dict)
    events_read: int = 0
    events_kept: int = 0
    events_resumed: int = 0
    seconds: float = 0.0
    read_seconds: float = 0.0
    write_seconds: float = 0.0
    skipped: tuple[str, ...] = ()
    corrupt: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    output: str | None = None

    @property
    def cut_flow(self) -> dict[str, int]:
        """The number of events read, then the number left after each filter."""
        passed = {name: r.events_out for name, r in self.tasks.items() if r.kind == "Filter"}
        return {"read": self.events_read, **passed}

    def add(self, later: "Summary") -> None:
        """All but the results, which only their tasks can merge."""
        self.events_read += later.events_read
        self.events_kept += later.events_kept
        self.events_resumed += later.events_resumed
        self.read_seconds += later.read_seconds
        self.write_seconds += later.write_seconds
        for name, report in later.tasks.items():
            self.tasks[name].add(report)
        for loss in later.corrupt:
            self.lose(loss)

    def lose(self, loss: Loss) -> None:
        """Neighbours are joined, so that the list does not depend on chunks or shards."""
        last = self.corrupt[-1] if self.corrupt and self.corrupt[-1].path == loss.path else None
        if last and last.entries and loss.entries and last.entries[1] == loss.entries[0]:
            self.corrupt[-1] = replace(last, entries=(last.entries[0], loss.entries[1]))
        elif loss != last:
            self.corrupt.append(loss)

    def __str__(self) -> str:
        rows = [
            ("(read)", TaskReport("", self.read_seconds, self.events_read, self.events_read)),
            *self.tasks.items(),
        ]
        if self.output:
            kept = self.events_kept
            rows.append(("(write)", TaskReport("", self.write_seconds, kept, kept)))
        width = max(len(name) for name, _ in rows)
        lines = [f"{'Task':<{width}} {'events in':>11} {'events out':>11} {'s':>8} {'us/event':>9}"]
        for name, report in rows:
            each = 1e6 * report.seconds / max(report.events_in, 1)
            lines.append(
                f"{name:<{width}} {report.events_in:>11,} {report.events_out:>11,} "
                f"{report.seconds:>8.2f} {each:>9.1f}"
            )
            lines += [f"    {what}: {number:,}" for what, number in report.counters.items()]
        if self.skipped:
            lines.append(f"Skipped, as the input is past that stage: {', '.join(self.skipped)}")
        if self.events_resumed:
            lines.append(f"{self.events_resumed:,} events were already done")
        lines += [f"Skipped as corrupt: {loss}" for loss in self.corrupt]
        lines += [f"Note: {note}" for note in self.notes]
        target = f", written to {self.output}" if self.output else ""
        lines.append(
            f"{self.events_kept:,} of {self.events_read:,} events in {self.seconds:.2f} s{target}"
        )
        return "\n".join(lines)
