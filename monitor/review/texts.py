"""What a case shows of a user's writings and risk. The text comes from the feed, as the store holds none."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from monitor.acute import Screen
from monitor.alerting import explain
from monitor.changes import is_deleted, is_version_of
from monitor.errors import MonitorError
from monitor.messages import Alert, Writing, web_link
from monitor.review.feed_reader import EXPIRED, FeedReader, Missing
from monitor.review.marks import segments
from monitor.review.shown import RiskPoint, Segment, ShownWriting, Writings
from monitor.service.settings import Settings
from monitor.service.store import alerts, feeds, models, trails, users
from monitor.service.store.store import Store
from monitor.service.store.trails import LATEST_WRITINGS, Trail
from monitor.state import DELETED, UserState

MOST_CITED, MOST_EDITS = 30, 100
ALERTS_WITH_TERMS = 3
"""The terms of so many of the latest alerts are marked, beside those of the present evidence."""

NOT_KEPT = Missing(
    "not-kept", "Its place was not kept: it came before an upgrade, or its record was damaged."
)
WAS_DELETED = Missing("deleted", "Its author has deleted it.")
EDITED = "Its author has edited it."


def risk_curve(store: Store, user: str) -> list[RiskPoint]:
    """By ascending k. It has the latest writings, the cited ones, and the peak of each older stretch."""
    with store.reading() as transaction:
        points = trails.load(transaction, store.key(user)).points
    return [
        RiskPoint(k=k, risk=risk, threshold=threshold)
        for k, (risk, threshold) in sorted(points.items())
        if 0 <= risk <= 1 and 0 <= threshold <= 1
    ]


class Texts:
    """Reads users' writings. Any thread may call it. The caller checks rights, and logs the look.

    `settings` are needed only for Kafka's login, or for brokers or files that are elsewhere from here.
    """

    def __init__(self, store: Store, settings: Settings | None = None) -> None:
        self._store, self._reader = store, FeedReader(store, settings or Settings())

    def writings(self, user: str, blind: bool = False) -> Writings:
        """A feed's faults show in each writing's status. `blind` hides all that the model made of them."""
        key = self._store.key(user)
        with self._store.reading() as transaction:
            # The state comes last, so that it knows of the deletion of any writing in the trail.
            trail = trails.load(transaction, key)
            raised = [own.alert for own in alerts.of_user(transaction, key)]
            states, writers, damaged = users.load(transaction, [key])
            if not (states and (state := states[key]).k):
                return Writings()
            screen = None if blind else _screen(next(iter(feeds.listed(transaction).values()), None))
            terms = [own.term for alert in raised[-ALERTS_WITH_TERMS:] for own in alert.evidence.terms]
            terms = [
                own.term for own in explain(models.in_use(transaction, writers[key]).model, state).terms
            ] + terms
        terms = [] if blind or state.deleted else list(dict.fromkeys(terms))

        cited = {own.k: own for own in _citations(state, raised, trail)}
        latest = range(state.k, max(0, state.k - LATEST_WRITINGS), -1)
        cited_ks = [] if blind else sorted(cited, reverse=True)[:MOST_CITED]
        edit_ks = [] if blind else sorted(trail.edits)[-MOST_EDITS:]
        places = {k: trail.places[k] for k in sorted({*latest, *cited_ks, *edit_ks}) if k in trail.places}
        if damaged:
            # Only the alerts still know what was deleted.
            places = {k: place for k, place in places.items() if k in cited}
        found = self._reader.read(places.values())
        read = {k: _if_theirs(found[place], user, state) for k, place in places.items()}

        shown = {}
        for k in {*latest, *cited_ks}:
            known, writing = cited.get(k), read.get(k, NOT_KEPT)
            if (known and known.status == "deleted") or writing is WAS_DELETED:
                shown[k] = ShownWriting(k=k, cited=bool(known) and not blind, **WAS_DELETED._asdict())
            else:
                known = known if known and not blind else ShownWriting(k=k, status="shown")
                edit = _latest_edit(writing, known.id, (own for at, own in read.items() if at > k))
                shown[k] = _filled(known, writing, edit, terms, screen)
        return Writings(cited=[shown[k] for k in cited_ks], latest=[shown[k] for k in latest], terms=terms)

    def warm_up(self) -> None:
        """Load the screen and the compiled code now, which the first case would wait seconds for."""
        with suppress(MonitorError), self._store.reading() as transaction:
            served = next(iter(feeds.listed(transaction).values()), None)
            segments("I want to die", ["want"], _screen(served))
            if served and served.kafka:
                self._reader.warm_up_kafka()

    def close(self) -> None:
        self._reader.close()


def _citations(state: UserState, raised: Sequence[Alert], trail: Trail) -> list[ShownWriting]:
    """What the store knows of each cited writing. Of two for one k, the later holds."""
    found = list(_cited_by_alerts(raised, trail))
    for _, k, weight, name, url in state.cited:
        found.append(_cited(k, name, url, weight=weight))
    if statement := state.acute and state.acute.latest:
        found.append(_cited(statement.k, statement.id, statement.url, acute=True))
    return sorted(found, key=lambda own: (own.status == "deleted", own.acute, own.weight is not None))


def _cited_by_alerts(raised: Sequence[Alert], trail: Trail) -> Iterator[ShownWriting]:
    for alert in raised:
        is_acute, named = alert.reason == "acute", {own.k for own in alert.evidence.writings}
        for own in alert.evidence.writings:
            yield _cited(own.k, own.id, own.url, None if is_acute else own.weight, is_acute)
        # A deletion takes the writing out of the alert, which then only counts it.
        for k in set(trail.cited.get(alert.id, [alert.k])) - named:
            if k == alert.k and (alert.writing_id or not alert.evidence.deleted):
                yield _cited(k, alert.writing_id, alert.writing_url)
            else:
                yield _cited(k, DELETED, None)


def _cited(
    k: int, name: str | None, url: str | None, weight: float | None = None, acute: bool = False
) -> ShownWriting:
    status = WAS_DELETED.status if name == DELETED else "shown"
    return ShownWriting(k=k, status=status, id=name, url=url, cited=True, weight=weight, acute=acute)


def _if_theirs(found: Writing | Missing, user: str, state: UserState) -> Writing | Missing:
    if isinstance(found, Missing):
        return found
    return EXPIRED if found.user != user else WAS_DELETED if is_deleted(state, found) else found


def _latest_edit(
    writing: Writing | Missing, name: str | None, later: Iterable[Writing | Missing]
) -> Writing | None:
    """Among the later writings, which come oldest first. Of a writing that is gone, only its id is known."""
    latest = first = writing if isinstance(writing, Writing) else Writing(user="-", id=name, text="")
    for own in later:
        if isinstance(own, Writing) and own.id == first.id and is_version_of(latest, own):
            latest = own
    return None if latest is first else latest


def _filled(
    known: ShownWriting,
    first: Writing | Missing,
    edit: Writing | None,
    terms: list[str],
    screen: Screen | None,
) -> ShownWriting:
    if isinstance(writing := edit or first, Missing):
        return known.model_copy(update=writing._asdict())
    heard = bool(screen and screen.hear_one(writing))
    title, text = (
        segments(own or "", terms, screen if heard else None) for own in (writing.title, writing.text)
    )
    # An alert cannot be judged without the words that raised it.
    as_cited: list[Segment] = []
    if edit and known.cited and isinstance(first, Writing):
        as_cited = segments("\n\n".join(filter(None, [first.title, first.text])), terms, screen)
    edited = bool(edit or writing.action == "edit")
    read = {"id": writing.id, "time": writing.time, "url": web_link(writing.url) or known.url}
    flags = {"edited": edited, "note": EDITED if edited else None, "acute": known.acute or heard}
    return known.model_copy(update=read | flags | {"title": title, "text": text, "as_cited": as_cited})


def _screen(feed: feeds.Feed | None) -> Screen | None:
    return _load_screen(feed.acute if feed else None)


@lru_cache(4)
def _load_screen(setting: str | None) -> Screen | None:
    """The one that was last served. Its file of phrases may be out of reach from here."""
    with suppress(MonitorError, OSError):
        return Screen.load(setting)
    return Screen.load(None)
