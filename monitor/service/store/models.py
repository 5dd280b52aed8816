"""Every model that has served, and the feature space that evidence must be written in."""

import time
from typing import TYPE_CHECKING

from sqlalchemy import insert, select, update

from monitor.errors import MonitorError
from monitor.policies.costs import AS_TRAINED, Costs
from monitor.service.store.database import Transaction
from monitor.service.store.schema import identity, lines, models, users
from monitor.service.store.store import Store

if TYPE_CHECKING:
    # It brings in numba, which `monitor forget` would wait for and never use.
    from monitor.model_file import ModelFile

_SPACE = select(identity.c.space)
_last_used: dict[object, "ModelFile"] = {}


def register(store: Store, model_file: "ModelFile", reset_evidence: bool, budget: float | None = None) -> int:
    """Admit a model to the store, and return the number by which states refer to it."""
    space, version = model_file.model.space, model_file.version
    with store.writing() as transaction:
        transaction.exclude_other_setups()
        if current_space(transaction) != space:
            anyone = select(users.c.revision).where(users.c.last_seen.is_not(None)).limit(1)
            if not reset_evidence and transaction.execute(anyone).first():
                raise MonitorError(
                    f"{store.name}: model {version} cannot read the evidence in this store, which has other "
                    "features. Serve the earlier model, or give --reset-evidence to start everyone's afresh."
                )
            transaction.execute(update(identity).values(space=space))
        number = add(transaction, model_file, model_file.to_bytes())
        transaction.execute(update(identity).values(base=number))
        # A file that has served before goes on from the version that it had reached.
        if not transaction.execute(select(lines.c.base).where(lines.c.base == number)).first():
            start = {"paused": False, "turn": 0, "tried_at": 0, "remark": ""}
            empty = dict.fromkeys(("last_example", "examples", "stamp"), 0)
            transaction.execute(insert(lines).values(base=number, serving=number, **start, **empty))
        transaction.execute(update(lines).where(lines.c.base == number).values(budget=budget))
    return number


def add(
    transaction: Transaction,
    model_file: "ModelFile",
    content: bytes,
    base: int | None = None,
    remark: str = "",
) -> int:
    """A version is stored once and never changed. Call with other setups excluded."""
    version = model_file.version
    number = transaction.execute(select(models.c.id).where(models.c.version == version)).scalar()
    if number is None:
        row = {"version": version, "space": model_file.model.space, "base": base, "remark": remark}
        row["prunable"] = base is not None
        added = insert(models).values(content=content, added_at=time.time(), **row).returning(models.c.id)
        number = transaction.execute(added).scalar_one()
    return int(number)


def current_space(transaction: Transaction) -> str | None:
    space: str | None = transaction.execute(_SPACE).scalar_one()
    return space


def all_numbers(transaction: Transaction) -> set[int]:
    return set(transaction.execute(select(models.c.id)).scalars())


def numbers_in(transaction: Transaction, space: str) -> set[int]:
    return set(transaction.execute(select(models.c.id).where(models.c.space == space)).scalars())


def in_use(transaction: Transaction, writer: int) -> "ModelFile":
    """The version that now reads the states which were saved under a model."""
    serving = transaction.execute(select(lines.c.serving).where(lines.c.base == writer)).scalar()
    number = serving or writer
    name = transaction.execute(
        select(models.c.version, models.c.added_at).where(models.c.id == number)
    ).first()
    # A version never changes, and loading one takes far longer than showing a case.
    if (found := _last_used.get(name)) is None:
        found = load(transaction, number)
        _last_used.clear()
        _last_used[name] = found
    return found


def load(
    transaction: Transaction, number: int, costs: Costs = AS_TRAINED, trust_code: bool = False
) -> "ModelFile":
    from monitor.model_file import ModelFile

    content = transaction.execute(select(models.c.content).where(models.c.id == number)).scalar()
    if content is None:
        raise MonitorError(
            "The store names a model that it does not hold. Check its disk, or restore a backup."
        )
    return ModelFile.from_bytes(content, costs, trust_code=trust_code)
