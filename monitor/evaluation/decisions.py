"""How runs spell a decision, and runs in JSON: our alerts, or anyone's decisions."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from monitor.corpora.entries import counted, some_of
from monitor.corpora.json_files import json_document, json_lines
from monitor.corpora.user_lists import DECISION_NAMES, amount, to_whole
from monitor.errors import MonitorError
from monitor.messages import Alert, NoOneError, user_id
from monitor.records import USUAL_NAMES, Record, plain_name

WAIT, RISK, NO_RISK = 0, 1, 2

_USER_NAMES = tuple(map(plain_name, USUAL_NAMES["user"]))
_CODES = {"wait": WAIT, "alert": RISK, "noalert": WAIT, "norisk": WAIT}
# An alert's `episode` may be 0, and its `risk` is a float. Any other field that says no may be a decision.
_NEVER_DECISIONS = {*map(plain_name, Alert.model_fields), *_USER_NAMES} - {"risk"}


def to_code(value: Any) -> int:
    """
    >>> [to_code(value) for value in ("1", True, "Yes", 0.0, "no alert", 2)]
    [1, 1, 1, 0, 0, 2]
    """
    if (code := _code(value)) is None:
        raise ValueError(f'decision "{str(value)[:40]}" is unknown')
    return code


_OUR_ALERT = {plain_name(name) for name, field in Alert.model_fields.items() if field.is_required()}
# The reasons of alerts that are not the policy's.
_NO_DECISIONS = ("worsened", "acute")


def read_json_run(path: Path, notes: list[str]) -> dict[str, int]:
    """The k of each user's earliest alert, in whatever order the records come, or 0."""
    unit, entries = ("item", document[1]) if (document := json_document(path)) else ("line", json_lines(path))
    earliest: dict[str, tuple[int, int]] = {}
    users: set[str] = set()
    reasons: Counter[str] = Counter()
    # The first place with a decision, and the first with none.
    places: dict[bool, int] = {}
    ignored: set[str] = set()
    for place, record in entries:
        try:
            if not isinstance(record, dict):
                raise MonitorError(f"{record}. Give one JSON object a line, or one list of them.")
            fields = _by_plain_name(record)
            user, k = _user_and_k(fields)
            code = _decision(fields)
        except NoOneError:
            continue
        except MonitorError as error:
            raise MonitorError(f"{path}, {unit} {place}: {error}") from None
        places.setdefault(code is not None, place)
        users.add(user)
        if code is None and not fields.keys() >= _OUR_ALERT:
            ignored |= fields.keys() - {"k", "reason", *_USER_NAMES}
        if code is None and fields.get("reason") in _NO_DECISIONS:
            reasons[fields["reason"]] += 1
        elif code != WAIT:
            decided = (k, code or RISK)
            earliest[user] = min(decided, earliest.get(user, decided))
    if len(places) > 1:
        raise MonitorError(
            f"{path}, {unit} {places[False]}: no decision, though {unit} {places[True]} has one. "
            'Give each a "decision" of 0 or 1.'
        )
    if ignored:
        names = some_of(sorted(ignored))
        notes.append(f'{path}: no {unit} has a "decision", so each is an alert, whatever is in {names}.')
    if reasons:
        left_out = counted(reasons.total(), "alert")
        notes.append(f"{path}: left out {left_out} whose reason is not threshold: {some_of(reasons)}.")
    return dict.fromkeys(sorted(users), 0) | {user: k for user, (k, code) in earliest.items() if code == RISK}


def _code(value: Any) -> int | None:
    text = str(value).strip()
    code = _CODES.get(plain_name(text), amount(text))
    return int(code) if code is not None and code <= NO_RISK else None


def _by_plain_name(record: Record) -> Record:
    fields = {plain_name(name): value for name, value in record.items()}
    if len(fields) < len(record):
        raise MonitorError("two fields differ only in case or separators. Rename or remove one.")
    return fields


def _user_and_k(fields: Record) -> tuple[str, int]:
    user = next((fields[name] for name in _USER_NAMES if name in fields), None)
    with suppress(ValueError):
        if user is not None and (k := to_whole("k", str(fields.get("k")))):
            return user_id(user), k
    raise MonitorError('no alert or decision. Each has a "user", and a whole "k" from 1.')


def _decision(fields: Record) -> int | None:
    """None where the record has no such field, and so is an alert by being there."""
    named = {name: fields[name] for name in DECISION_NAMES if name in fields}
    if not named:
        for name, value in fields.items():
            is_probability = name == "risk" and type(value) is float
            if name not in _NEVER_DECISIONS and not is_probability and _code(value) == WAIT:
                raise MonitorError(
                    f'"{name[:40]}" may say that this is no alert. Give each record a "decision" of 0 or 1.'
                )
        return None
    # `Monitor.observe` gives the alert itself, or null.
    if "alert" in named and isinstance(named["alert"], dict | None):
        named["alert"] = named["alert"] is not None
    codes = {code for code in map(_code, named.values()) if code is not None}
    if not codes:
        name, value = next(iter(named.items()))
        raise MonitorError(f'"{name}" is {str(value)[:40]}, which is no decision. Write 0 or 1.')
    if RISK in codes and len(codes) > 1:
        raise MonitorError(f"the fields {some_of(named)} disagree. Keep the one that is the decision.")
    return max(codes)
