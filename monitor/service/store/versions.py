"""Each served model file's line of learned versions, and which of them is in use."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, or_, select, update

from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.service.store import models as stored_models
from monitor.service.store.database import Transaction
from monitor.service.store.examples import Prefix
from monitor.service.store.progress import Position
from monitor.service.store.schema import identity, lines, models, progress, scored
from monitor.service.store.store import Store

NEWEST_KEPT = 10
PERIODS_KEPT = (3600, 24), (86_400, 30)

_SERVING = select(lines.c.serving).where(lines.c.base == bindparam("own"))


class Line(NamedTuple):
    base: int
    serving: int
    paused: bool
    turn: int
    """Counts the changes, so that a trainer can tell whether another has come between."""
    tried_at: float
    remark: str
    learned_from: Prefix
    budget: float | None


class Version(NamedTuple):
    version: str
    base: str
    added_at: float
    serving: bool
    remark: str


class Stint(NamedTuple):
    """From this offset up to the next stint's, a partition was scored by one version."""

    source: str
    partition: int
    first_offset: int
    version: str


def line(transaction: Transaction, base: int | None = None) -> Line:
    """With no base named, the line of the model that was last given to `monitor serve`."""
    wanted = select(identity.c.base).scalar_subquery() if base is None else base
    row = transaction.execute(select(lines).where(lines.c.base == wanted)).first()
    if row is None:
        raise MonitorError("No model has served on this store yet. Run `monitor serve` first.")
    known = Prefix(row.last_example, row.examples, row.stamp)
    return Line(row.base, row.serving, row.paused, row.turn, row.tried_at, row.remark, known, row.budget)


def serving(transaction: Transaction, base: int) -> int:
    return int(transaction.execute(_SERVING, {"own": base}).scalar_one())


def publish(store: Store, before: Line, known: Prefix, version: ModelFile | None, remark: str) -> int | None:
    """Serve the version or base given, and return the number in use. None if the line has moved since."""
    content = version.to_bytes() if version else b""
    with store.writing() as transaction:
        transaction.exclude_other_setups()
        if line(transaction, before.base).turn != before.turn:
            return None
        number = before.serving
        if version:
            number = stored_models.add(transaction, version, content, before.base, remark)
        # A plain rollback from the base must not bring back the version that was withdrawn.
        if number not in (before.serving, before.base):
            transaction.execute(update(models).where(models.c.id == number).values(replaced=before.serving))
        learned_from = dict(zip(("last_example", "examples", "stamp"), known, strict=True))
        _change(transaction, before.base, serving=number, paused=False, remark=remark, **learned_from)
        _prune(transaction)
    return number


def _prune(transaction: Transaction) -> None:
    """Keeps the versions in use, the newest, and the first of each recent hour and day."""
    query = select(models.c.id, models.c.added_at, models.c.replaced).where(models.c.prunable)
    rows = transaction.execute(query.order_by(models.c.id.desc())).all()
    kept = {
        *chain(*transaction.execute(select(lines.c.base, lines.c.serving))),
        *(row.id for row in rows[:NEWEST_KEPT]),
    }
    for seconds, periods in PERIODS_KEPT:
        recent = (row for row in rows if abs(time.time() - row.added_at) < seconds * periods)
        kept.update({row.added_at // seconds: row.id for row in recent}.values())
    for row in rows:
        if row.id not in kept:
            # Earlier stints go too, or they would seem to reach over this version's offsets.
            last_stint = select(func.max(scored.c.number)).where(scored.c.model == row.id).correlate(None)
            transaction.execute(delete(scored).where(scored.c.number <= last_stint.scalar_subquery()))
            transaction.execute(
                update(models).where(models.c.replaced == row.id).values(replaced=row.replaced)
            )
            transaction.execute(delete(models).where(models.c.id == row.id))


def roll_back(store: Store, version: str | None) -> str:
    """Serve that version, or the one last replaced, and pause: the same verdicts would teach the same."""
    with store.writing() as transaction:
        transaction.exclude_other_setups()
        now = line(transaction)
        own = select(models.c.id, models.c.version).where(
            or_(models.c.id == now.base, models.c.base == now.base)
        )
        replaced = transaction.execute(select(models.c.replaced).where(models.c.id == now.serving)).scalar()
        chosen = models.c.version == version if version else models.c.id == replaced
        found = transaction.execute(own.where(chosen)).first()
        if found is None:
            cause = "that is no version of the model in use" if version else "no version came before this one"
            raise MonitorError(f"{store.name}: {cause}. See `monitor versions`, or serve another --model.")
        _change(transaction, now.base, serving=found.id, paused=True)
    return str(found.version)


def listed(store: Store) -> list[Version]:
    """Every version that is kept, oldest first."""
    columns = (models.c.id, models.c.version, models.c.base, models.c.added_at, models.c.remark)
    with store.reading() as transaction:
        in_use = line(transaction).serving
        rows = transaction.execute(select(*columns).order_by(models.c.id)).all()
    names = {row.id: row.version for row in rows}
    return [
        Version(row.version, names[row.base or row.id], row.added_at, row.id == in_use, row.remark)
        for row in rows
    ]


def content(store: Store, version: str) -> ModelFile:
    with store.reading() as transaction:
        number = transaction.execute(select(models.c.id).where(models.c.version == version)).scalar()
        if number is None:
            raise MonitorError(f"{store.name}: there is no such version. See `monitor versions`.")
        return stored_models.load(transaction, number)


def note_scoring(transaction: Transaction, starts: Sequence[Position], model: int) -> None:
    """These partitions, whose rows are locked, are scored by a version from these offsets on."""
    if starts:
        transaction.insert(scored, ("progress", "first_offset", "model"), [(*at[:2], model) for at in starts])
        transaction.execute(
            update(progress).where(progress.c.id.in_([at.id for at in starts])).values(model=model)
        )


def stints(store: Store) -> list[Stint]:
    query = (
        select(progress.c.source, progress.c.part, scored.c.first_offset, models.c.version)
        .join_from(scored, progress, scored.c.progress == progress.c.id)
        .join(models, scored.c.model == models.c.id)
        .order_by(progress.c.source, progress.c.part, scored.c.number)
    )
    with store.reading() as transaction:
        return list(map(Stint._make, transaction.execute(query)))


def _change(transaction: Transaction, base: int, **values: object) -> None:
    changes = update(lines).values(turn=lines.c.turn + 1, tried_at=time.time(), **values)
    transaction.execute(changes.where(lines.c.base == base))
