"""What Prometheus is told. No label holds a name or a value that a caller chose, so their number is bounded."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sized

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from stayhand.core.values import Json
from stayhand.project import Project
from stayhand.record.actors import Actor

_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self, project: Project, waitroom: Sized) -> None:
        self._project, self._waitroom = project, waitroom
        self.registry = registry = CollectorRegistry()
        self._requests = Counter(
            "stayhand_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "stayhand_http_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._rulings = Counter("stayhand_rulings", "Rulings on remote calls.", ["ruling"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, entry: Json) -> None:
        """Take note of a request, as the log describes it."""
        self._requests.labels(entry["method"], entry["route"], entry["status"]).inc()
        self._seconds.labels(entry["route"]).observe(entry["ms"] / 1000)
        if "ruling" in entry:
            self._rulings.labels(entry["ruling"]).inc()

    def collect(self) -> Iterator[Metric]:
        """All but the first describe the project, so every server of it reports the same."""
        project = self._project
        yield GaugeMetricFamily("stayhand_remote_waits", "Calls waiting on this server.", len(self._waitroom))
        with project.store.read() as tx:
            sql = "SELECT count(*) AS open, min(asked_at) AS oldest FROM requests WHERE project = ? AND state = 'open'"
            (asked,) = tx.all(sql, (tx.project,))
        age = (tx.now - (asked["oldest"] or tx.now)) / 1000
        paused = json.loads(tx.head.paused)
        unknown = project.operations.list(unknown=True, quiet=False, actor=Actor())
        yield CounterMetricFamily("stayhand_events", "Events in the record.", tx.head.seq)
        yield GaugeMetricFamily("stayhand_requests_open", "Requests that wait for a person.", asked["open"])
        yield GaugeMetricFamily("stayhand_oldest_request_seconds", "How long the oldest has waited.", age)
        yield GaugeMetricFamily(
            "stayhand_operations_unknown", "Writes that a person must settle.", len(unknown)
        )
        yield GaugeMetricFamily("stayhand_pauses", "Pauses in force, of one agent or of all.", len(paused))
        tasks = GaugeMetricFamily("stayhand_tasks", "Tasks in each state.", labels=["state"])
        for state, count in project.board.counts(actor=Actor()).items():
            tasks.add_metric([state], count)
        yield tasks
