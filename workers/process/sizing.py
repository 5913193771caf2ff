"""How many processes a worker runs, from the cores and the memory that it may use."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

_MOST_PROCESSES = 8
_LEAST_QUESTIONS = 8
"""Fewer than these are not worth a process's memory."""
_PROCESS_BYTES = 512 * 2**20
"""What is allowed for each process, and once more for all that they share."""


class Machine(NamedTuple):
    cores: float
    memory: float
    """In bytes."""

    @classmethod
    def here(cls, root: Path = Path("/")) -> Self:
        """The limits of a container or a service count, which the operating system's own figures leave out."""
        process = psutil.Process()
        cores = [float(len(process.cpu_affinity()) if psutil.LINUX else psutil.cpu_count() or 1)]
        memory = [float(psutil.virtual_memory().total)]
        for group in _control_groups(root):
            quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
            cores += [quota[0] / quota[1]] if quota else []
            memory += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
        return cls(min(cores), min(memory))


class Size(NamedTuple):
    processes: int
    """That answer questions side by side."""
    spare: int
    """How many more may run for a while, to try the suspects of a crash alone."""

    @classmethod
    def of(cls, concurrency: int, machine: Machine) -> Self:
        room = min(_MOST_PROCESSES, max(1, int(machine.memory // _PROCESS_BYTES) - 1))
        return cls(min(math.ceil(machine.cores), math.ceil(concurrency / _LEAST_QUESTIONS), room), room)


def _control_groups(root: Path) -> list[Path]:
    """This process's cgroups of either version, and those above them."""
    groups = []
    with suppress(FileNotFoundError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            groups += [root / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents)]
    return groups


def _numbers(*files: Path) -> list[int]:
    """Empty where there is no limit, which is written as `max` or -1."""
    with suppress(OSError):
        words = [word for file in files for word in file.read_text().split()]
        if all(word.isdigit() for word in words):
            return [int(word) for word in words]
    return []
