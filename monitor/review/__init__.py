"""The one layer for cases. The desk, the API and the commands call it, and hold no rules of their own.

Each function takes an open store, blocks, and may be called from any thread.
"""

from monitor.messages import Answer, Status
from monitor.review.audit import audit_queue, give_audit_verdict, open_audit
from monitor.review.claims import LONGEST_NOTE, add_note, claim, hand_over, release
from monitor.review.decisions import give_verdict, keep_watching, label_user
from monitor.review.errors import ClaimedError, NoSuchCaseError, ReviewError, StaleError
from monitor.review.figures import feed_read_at, overview
from monitor.review.listing import LONGEST_PAGE, MOST_COUNTED, concerns, peek, queue
from monitor.review.look_log import log_listing, looks
from monitor.review.reading import open_case
from monitor.review.views import (
    Audit,
    AuditFile,
    Case,
    CaseAlert,
    CaseFile,
    Day,
    Decided,
    Event,
    Look,
    Overview,
    Queue,
    Statement,
    Version,
)
from monitor.service.store.history import Actor

__all__ = [
    "LONGEST_NOTE",
    "LONGEST_PAGE",
    "MOST_COUNTED",
    "Actor",
    "Answer",
    "Audit",
    "AuditFile",
    "Case",
    "CaseAlert",
    "CaseFile",
    "ClaimedError",
    "Day",
    "Decided",
    "Event",
    "Look",
    "NoSuchCaseError",
    "Overview",
    "Queue",
    "ReviewError",
    "StaleError",
    "Statement",
    "Status",
    "Version",
    "add_note",
    "audit_queue",
    "claim",
    "concerns",
    "feed_read_at",
    "give_audit_verdict",
    "give_verdict",
    "hand_over",
    "keep_watching",
    "label_user",
    "log_listing",
    "looks",
    "open_audit",
    "open_case",
    "overview",
    "peek",
    "queue",
    "release",
]
