"""What a row of the sweep holds, and how it is timed."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# A small parent, since a child's peak memory starts from its parent's.
LAUNCHER = """import os, sys, time
started = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass
class Peer:
    """It does the work of the interface `beside`, and has one of: a `call` to time, a `command`
    to time, or a function that gives the `seconds` that it measured itself."""

    name: str
    beside: str
    call: Callable | None = None
    command: Sequence | None = None
    seconds: Callable[[], float] | None = None


@dataclass
class Case:
    """One feature on one input. `cli` has the arguments of `recochain`, and `check` runs last."""

    amount: int
    cli: Sequence | None = None
    script: Callable | None = None
    embedded: Callable | None = None
    peers: Sequence[Peer] = ()
    check: Callable | None = None


@dataclass
class Timer:
    """Each figure is the least of the tries that begin within `patience` seconds."""

    patience: float
    cpu_time: bool

    def least(self, measure):
        end, found = time.perf_counter() + self.patience, []
        while not found or time.perf_counter() < end:
            found.append(measure())
        return min(found)

    def clock(self):
        return time.process_time() + sum(os.times()[2:4]) if self.cpu_time else time.perf_counter()

    def call(self, function):
        def once():
            started = self.clock()
            function()
            return self.clock() - started

        return self.least(once)

    def command(self, command):
        """Seconds for the whole process, and its peak memory in MB."""

        def once():
            launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
            done = subprocess.run(launch, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{' '.join(launch[4:])} failed: {done.stderr}")
            clock, cpu, megabytes = map(float, done.stdout.split())
            return cpu if self.cpu_time else clock, megabytes

        return self.least(once)

    def peer(self, peer):
        if peer.command:
            return self.command(peer.command)[0]
        return self.call(peer.call) if peer.call else self.least(peer.seconds)

    def case(self, case, warm_up):
        """Seconds by interface and by peer, and the command's `memory`."""
        calls = {name: call for name in ("script", "embedded") if (call := getattr(case, name))}
        if warm_up:  # also fills the cache of kernels for the command
            for call in [*calls.values(), *(peer.call for peer in case.peers if peer.call)]:
                call()
        found = {name: self.call(call) for name, call in calls.items()}
        if case.cli:
            found["cli"], found["memory"] = self.command(
                [sys.executable, "-m", "recochain", *case.cli]
            )
        found |= {peer.name: self.peer(peer) for peer in case.peers}
        if case.check:
            case.check()
        return found
