"""The reference's pages on data: messages, metrics and the store's tables."""

import inspect
from collections.abc import Iterator

from pydantic import TypeAdapter
from sqlalchemy import Table

from monitor.collectors.metrics import CollectorMetrics
from monitor.desk.api.outline import member
from monitor.messages import Alert, Erasure, Evidence, Verdict, WeightyTerm, WeightyWriting, Writing
from monitor.records import faults
from monitor.service import verdict_records
from monitor.service.metrics import Metrics
from monitor.service.sources.base import SOURCE_REASONS
from monitor.service.store import schema
from scripts.reference.markdown import docstrings, member_rows, table

MESSAGES = {
    own.__name__: own for own in (Writing, Alert, Evidence, WeightyWriting, WeightyTerm, Verdict, Erasure)
}


def messages() -> Iterator[str]:
    yield "# Messages"
    yield (
        "These are the JSON objects that [the service](../service.md) reads and writes. "
        "[Corpora](../corpora.md) lists other names that a writing's fields may have."
    )
    for name, message in MESSAGES.items():
        fields, meanings = TypeAdapter(message).json_schema()["properties"], docstrings(message)
        members = [member(own, {"description": meanings.get(own, "")} | fields[own]) for own in fields]
        yield f"## {name}"
        yield inspect.getdoc(message).partition(">>>")[0].strip()
        yield table(("Field", "Type", "Meaning"), member_rows(members, MESSAGES))
    yield "## Reasons for a reject"
    yield "`monitor rejects` gives one of these for each record that was skipped."
    for title, causes in ("A writing", faults.CAUSES | SOURCE_REASONS), ("A verdict", verdict_records.CAUSES):
        rows = [(f"`{reason}`", f"{cause}.") for reason, cause in causes.items()]
        yield table(("Reason", f"{title} was rejected because"), rows)
    yield (
        "It also lists `damaged_state`, for a writing that did count, but whose user's "
        "[stored evidence was damaged](../monitoring.md#monitordamagedstate)."
    )


def metrics() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "[Monitoring](../monitoring.md) shows how to collect these. No label holds a user's id or text. "
        "On Linux, the usual `process_*` metrics are served too."
    )
    for title, owner in ("The service", Metrics([])), ("Collectors", CollectorMetrics()):
        yield f"## {title}"
        yield inspect.getdoc(owner)
        yield table(("Metric", "Type", "Labels", "Meaning"), _metric_rows(owner))


def _metric_rows(owner: Metrics | CollectorMetrics) -> Iterator[tuple[str, str, str, str]]:
    for metric in vars(owner).values():
        if metric is not owner.registry:
            (family,) = metric.collect()
            name = family.name + ("_total" if family.type == "counter" else "")
            # A labelled metric that has no series yet shows its labels nowhere else.
            labels = ", ".join(f"`{label}`" for label in getattr(metric, "_labelnames", ()))
            yield f"`{name}`", family.type, labels, family.documentation


def store() -> Iterator[str]:
    yield "# The store's tables"
    yield (
        "This page says what each table holds about people, and for how long. A user is erased by "
        "`monitor forget`, `monitor exclude`, the deletion of their account, or "
        "[expiry](../service.md#expiry). "
        "[Responsible use](../responsible-use.md#what-the-store-holds) has a summary."
    )
    meanings = docstrings(schema)
    tables = {own.name: meanings[name] for name, own in vars(schema).items() if isinstance(own, Table)}
    yield table(("Table", "Holds"), [(f"`{name}`", meaning) for name, meaning in sorted(tables.items())])
