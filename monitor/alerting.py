"""What an alert says: the evidence that it shows, and its id."""

import hashlib
from collections.abc import Sequence

import orjson

from monitor.cases import Statement
from monitor.messages import Alert, Evidence, WeightyTerm, WeightyWriting
from monitor.models.base import Model
from monitor.state import DELETED, Cited, UserState

MOST_TERMS_CITED = 10


def explain(model: Model, state: UserState) -> Evidence:
    """The writings and terms that weigh most in a user's present risk."""
    terms = [] if state.deleted else model.weightiest_terms(state.evidence, MOST_TERMS_CITED)
    return _evidence(state.cited, terms, state.deleted)


def explain_statement(statement: Statement) -> Evidence:
    """The one writing, and the kind of statement in it. The screen weighs nothing, so each weight is 1."""
    k, _, sign, name, url = statement
    return _evidence([(0.0, k, 1.0, name, url)], [WeightyTerm(term=sign, weight=1)], int(name == DELETED))


def _evidence(cited: Sequence[Cited], terms: list[WeightyTerm], deleted: int) -> Evidence:
    writings = [
        WeightyWriting(id=name, k=k, weight=weight, url=url)
        for _, k, weight, name, url in cited
        if name != DELETED
    ]
    return Evidence(writings=writings, terms=terms, deleted=deleted)


def alerts_after_verdict(answered: Alert, state: UserState, model: Model, version: str) -> list[Alert]:
    """For a case that opens on writings which the verdict on an earlier alert did not speak for."""
    shared = {"k": state.k, "risk": state.risk, "model": version, "episode": state.episode}
    shared |= dict.fromkeys(("writing_id", "writing_time", "writing_url"))
    causes: list[dict[str, object]] = []
    if state.case:
        causes.append(
            {
                "id": alert_id(answered.id, state.k),
                "reason": "threshold",
                "concern": model.concern(state.evidence),
                "threshold": state.case.threshold,
                "evidence": explain(model, state),
            }
        )
    if statement := state.acute and state.acute.latest:
        causes.append(
            {
                "id": alert_id(answered.id, state.k, "acute"),
                "reason": "acute",
                "concern": statement.concern,
                "evidence": explain_statement(statement),
            }
        )
    return [answered.model_copy(update=shared | cause) for cause in causes]


def alert_id(*cause: object) -> str:
    """The same cause gives the same id, in a retry, after a restart and in a restored store."""
    return hashlib.sha256(orjson.dumps(cause)).hexdigest()[:32]
