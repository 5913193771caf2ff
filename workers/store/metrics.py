"""Prometheus metrics. Workers count in Redis, so any bot can report for all of them and none needs scraping."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import Redis

from agent.core.answer import ModelCall
from agent.core.errors import SetupError
from agent.database.cost.days import Spender
from workers.queue.inbox import Backlog
from workers.redis.keys import key
from workers.store.rules import broken_rules
from workers.store.scans import RedisScans

WORKERS = "workers"
"""Names of workers, by when each last swept."""

_COUNTS = "metrics"
_BUCKETS = ("0.1", "0.25", "0.5", "1", "2.5", "5", "10", "30", "60", "120", "300", "+Inf")
_COUNTERS = {
    "questions": ("Questions and presses, by how they ended.", ["outcome"]),
    "model_calls": ("Calls to models.", ["model"]),
    "model_tokens": ("Tokens that models read and wrote.", ["model", "direction"]),
    "model_seconds": ("Time spent waiting for models.", ["model"]),
    "waits": ("Times that a job was put off.", ["cause"]),
    "takeovers": ("Jobs taken over from a worker that died.", []),
    "failures": ("Questions added to the list of `askrow failed`.", []),
}


def count(client: Redis, name: str, *labels: str, by: float = 1) -> None:
    client.hincrbyfloat(key(client, _COUNTS), "\t".join((name, *labels)), by)


def count_call(client: Redis, call: ModelCall) -> None:
    count(client, "model_calls", call.model)
    count(client, "model_seconds", call.model, by=call.seconds)
    count(client, "model_tokens", call.model, "input", by=call.input_tokens)
    count(client, "model_tokens", call.model, "output", by=call.output_tokens)


def time_reply(client: Redis, seconds: float) -> None:
    count(client, "reply_bucket", next(bound for bound in _BUCKETS if seconds <= float(bound)))
    count(client, "reply_sum", by=seconds)


def exposition(client: Redis, backlog: Backlog) -> bytes:
    return generate_latest(_Snapshot(client, backlog))


class _Snapshot(Collector):
    def __init__(self, client: Redis, backlog: Backlog) -> None:
        counts = client.hgetall(key(client, _COUNTS))
        self._counts = {tuple(str(field).split("\t")): float(value) for field, value in counts.items()}
        self._workers = client.zcount(key(client, WORKERS), time.time() - 30, "+inf")
        self._backlog = backlog
        self._spenders: tuple[Spender, ...] = ()
        with suppress(SetupError):  # A newer release's record must not cost the other metrics.
            self._spenders = RedisScans(client).spenders(days=1)
        self._broken = Counter((one.database, one.setting, one.cause) for one in broken_rules(client))

    def collect(self) -> Iterator[Metric]:
        backlog = self._backlog
        yield GaugeMetricFamily("askrow_queue_depth", "Jobs that are waiting or running.", backlog.waiting)
        yield GaugeMetricFamily("askrow_queue_oldest_seconds", "Age of the oldest of them.", backlog.oldest_seconds)
        yield GaugeMetricFamily("askrow_workers", "Workers heard from in the last 30 seconds.", self._workers)
        broken = GaugeMetricFamily(
            "askrow_broken_rules",
            "Rules that no longer fit the schema. What they covered is closed. `askrow doctor` gives the cure.",
            labels=["database", "setting", "cause"],
        )
        for labelled, rules in sorted(self._broken.items()):
            broken.add_metric(labelled, rules)
        yield broken
        yield from self._scans()
        for name, (meaning, labels) in _COUNTERS.items():
            family = CounterMetricFamily(f"askrow_{name}", meaning, labels=labels)
            series = {field[1:]: value for field, value in self._counts.items() if field[0] == name}
            for values, total in sorted((series if labels else series or {(): 0}).items()):
                family.add_metric(values, total)
            yield family
        totals = accumulate(self._counts.get(("reply_bucket", bound), 0) for bound in _BUCKETS)
        yield HistogramMetricFamily(
            "askrow_reply_seconds",
            "Time from acknowledging a question to posting its answer.",
            buckets=list(zip(_BUCKETS, totals, strict=True)),
            sum_value=self._counts.get(("reply_sum",), 0),
        )

    def _scans(self) -> Iterator[Metric]:
        for name, field, meaning in (
            ("askrow_scanned_today_bytes", "bytes", "What warehouses have scanned or reserved since midnight UTC."),
            ("askrow_scan_refusals_today", "refused", "Queries that were over a limit on scans since midnight UTC."),
        ):
            totals = Counter[tuple[str, str]]()
            for one in self._spenders:
                totals[one.database, "background" if one.background else "questions"] += getattr(one, field)
            family = GaugeMetricFamily(name, meaning, labels=["database", "work"])
            for labelled, total in sorted(totals.items()):
                family.add_metric(labelled, total)
            yield family
