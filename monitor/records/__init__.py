"""Raw records to writings. Files, the service and `Monitor` share this code, so they agree on each record."""

from monitor.platforms.base import Record
from monitor.records.faults import CAUSES, MAX_RECORD_BYTES, REASONS, BadRecord
from monitor.records.fields import MAPPABLE, USUAL_NAMES, plain_name
from monitor.records.parser import RecordParser
from monitor.records.wire import decode, to_record

__all__ = [
    "CAUSES",
    "MAPPABLE",
    "MAX_RECORD_BYTES",
    "REASONS",
    "USUAL_NAMES",
    "BadRecord",
    "Record",
    "RecordParser",
    "decode",
    "plain_name",
    "to_record",
]
