"""How many processes a worker runs, and what its threads share."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.core.caching import cached_property
from workers.process.sizing import Machine, Size

MB = 2**20


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000", "memory.max": 700 * MB}),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": 700 * MB}),
        (
            "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": 50_000,
                "cpu,cpuacct/cpu.cfs_period_us": 100_000,
                "memory/memory.limit_in_bytes": 700 * MB,
            },
        ),
    ],
)
def test_the_limits_of_a_container_or_a_service_count(tmp_path, groups, files):
    assert Machine.here(tmp_path) > (0.5, 700 * MB)
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": files[name] for name in files}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert Machine.here(tmp_path) == (0.5, 700 * MB)


@pytest.mark.parametrize(
    ("concurrency", "cores", "megabytes", "processes"),
    [
        (200, 2, 8000, 2),
        (200, 0.5, 8000, 1),
        (200, 64, 64_000, 8),
        (8, 64, 64_000, 1),
        (200, 64, 2048, 3),
        (9, 4, 1, 1),
    ],
)
def test_processes_follow_cores_memory_and_need(concurrency, cores, megabytes, processes):
    assert Size.of(concurrency, Machine(cores, megabytes * MB)).processes == processes


def test_a_cached_value_is_made_once_and_holds_up_no_other_object():
    both, made = threading.Barrier(2, timeout=30), []

    class Shared:
        @cached_property
        def value(self):
            made.append(self)
            both.wait()
            return id(self)

    objects = [Shared(), Shared()] * 4
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda one: one.value, objects)) == list(map(id, objects))
    assert len(made) == 2
