"""Timing a call and recording how it went."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from msgspec.structs import asdict

from bakeoff.records.report import Report, outcome_from
from bakeoff.records.validation import validated


@contextmanager
def tracked(record: Callable[..., str], fields: Mapping[str, Any]) -> Iterator[Report]:
    # Bad values are refused before the work is done.
    report = validated(fields, Report, noun="field")
    outcome_from("", {**fields, "success": False, "score": None}, 0)
    start = perf_counter()

    def finish() -> None:
        if report.latency_ms is None:
            report.latency_ms = (perf_counter() - start) * 1000
        if report.error:
            report.success = report.score = None
        elif report.success is None and report.score is None:
            report.success = True
        report.id = record(**asdict(report))

    try:
        yield report
    # A cancellation is usually the caller's timeout, and slow calls must not vanish from the count.
    except (Exception, asyncio.CancelledError) as error:
        report.error = f"{type(error).__name__}: {error}"
        finish()
        raise
    finish()
