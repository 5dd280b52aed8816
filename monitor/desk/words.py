"""The plain words in which the pages put codes, numbers and times."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

import regex

from monitor.corpora.entries import counted
from monitor.messages import Alert, Reason
from monitor.review import Case

REASONS = {"acute": "Acute", "worsened": "Got worse", "threshold": "Over threshold"}
VERDICTS = {"risk": "At risk", "no-risk": "Not at risk"}
ROUTES = {"desk": "at the desk", "api": "by the API", "command": "by a command", "topic": "by Kafka"}
DEEDS = {
    "claimed": "claimed the case",
    "took-over": "took the case over from",
    "released": "released the case",
    "handed-over": "handed the case over to",
    "note": "added a note",
    "verdict": "gave the verdict",
    "watching": "marked it handled, and kept watching",
}
_SIGNS = {
    "attempt": "a suicide attempt",
    "plan": "a plan for suicide",
    "intent": "an intent to end their life",
    "farewell": "a farewell",
    "injury": "having hurt themselves",
    "thoughts": "thoughts of suicide",
    "wish": "a wish to die",
    "urge": "an urge to hurt themselves",
}

# In an id, an invisible character could make one person pass for another.
_UNSAFE_IN_NAME = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]")
# Text keeps the joiners and direction marks that real writing needs, but cannot be shown backwards.
_UNSAFE_IN_PROSE = regex.compile(r"(?![\t\n\r])[\p{Cc}\p{Cs}\u202d\u202e]")


def _code_point(found: regex.Match[str]) -> str:
    return f"[U+{ord(found[0]):04X}]"


def name(text: str) -> str:
    r"""An id with its invisible characters spelled out.

    >>> name("ann\u202egpj")
    'ann[U+202E]gpj'
    """
    return _UNSAFE_IN_NAME.sub(_code_point, text)


def prose(text: str) -> str:
    return _UNSAFE_IN_PROSE.sub(_code_point, text)


def host(url: str) -> str:
    """Where a link really leads.

    >>> host("https://forum.example@elsewhere.example/7"), host(r"https://elsewhere.example\\@forum.example")
    ('elsewhere.example', 'elsewhere.example')
    """
    try:
        # Browsers take a backslash for a slash.
        return urlsplit(url.replace("\\", "/")).hostname or "the web"
    except ValueError:
        return "the web"


def label(concern: str | None) -> str:
    """
    >>> label("eating-disorder"), label("self-harm"), label(None)
    ('Eating disorder', 'Self-harm', '')
    """
    return name(regex.sub(r"(?<!self)-", " ", concern or "")).capitalize()


def score(risk: float) -> str:
    """Never rounded to a certainty.

    >>> score(0.004), score(0.5), score(0.996)
    ('<0.01', '0.50', '>0.99')
    """
    return "<0.01" if risk < 0.01 else ">0.99" if risk > 0.99 else f"{risk:.2f}"


def percent(share: float) -> str:
    return f"{share:.1%}"


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (-1, 59, 3599, 3600, 200_000)]
    ['under 1 min', 'under 1 min', '59 min', '1 hour', '2 days']
    """
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes} min" if minutes > 0 else "under 1 min"
    return counted(minutes // 60, "hour") if minutes < 48 * 60 else counted(minutes // (24 * 60), "day")


def age(time: datetime) -> str:
    return duration((datetime.now(UTC) - time).total_seconds())


def in_utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%d %b %Y, %H:%M} UTC"


def status(case: Case) -> str:
    if case.status == "open" or not case.verdict:
        return case.status.capitalize()
    return f"{case.status}: {VERDICTS[case.verdict]}".capitalize()


def urgency(case: Case) -> Reason:
    """Why an open case waits. An unanswered acute alert outranks any later one."""
    return "acute" if case.acute else case.reason


def statement(k: int, concern: str | None, sign: str) -> str:
    """What the acute screen heard. It can be wrong, hence "may"."""
    return f"Writing {k} may tell of {_SIGNS.get(sign) or label(concern).lower() or 'danger'}."


def cause(alert: Alert) -> str:
    if alert.reason == "acute":
        # An alert that follows a verdict cites a writing earlier than its own k.
        writings, terms = alert.evidence.writings, alert.evidence.terms
        return statement(
            writings[0].k if writings else alert.k, alert.concern, terms[0].term if terms else ""
        )
    reached = f"At writing {alert.k} the score reached {score(alert.risk)}."
    return reached if alert.reason == "worsened" else f"{reached} The threshold was {score(alert.threshold)}."
