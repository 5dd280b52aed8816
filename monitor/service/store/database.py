"""What the store asks of a database beyond portable SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Table
from sqlalchemy.exc import DBAPIError

from monitor.errors import MonitorError
from monitor.service.outage import OutageError

Rows = Sequence[Sequence[Any]]


class ConflictError(OutageError):
    """The transaction lost a race and was rolled back. It can run again at once."""

    def __init__(self, store: str) -> None:
        super().__init__("store", f"{store}: another process changed the same rows. Try again.")


class Transaction(ABC):
    """A connection in a transaction, with bulk operations that cost SQLAlchemy nothing for each row."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.execute = connection.execute

    @abstractmethod
    def fetch(self, table: Table, columns: str, keys: Sequence[bytes], lock: bool = False) -> Rows:
        """Those columns of these users' rows. Locks are taken in one order and held to the end."""

    @abstractmethod
    def _insert(self, table: Table, columns: Sequence[str], rows: Rows, clause: str) -> None: ...

    @abstractmethod
    def update(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        """Change the rows that exist and differ. The columns include the primary key. No key comes twice."""

    @abstractmethod
    def delete(self, table: Table, keys: Sequence[bytes], condition: str = "true") -> None:
        """These users' rows."""

    @abstractmethod
    def exclude_other_setups(self) -> None:
        """Wait for any other process that is migrating the store or registering a model."""

    @abstractmethod
    def announce_alerts(self) -> None:
        """Wake the relay, wherever it runs, once this transaction commits."""

    def pipelined(self, then_commit: bool = False) -> AbstractContextManager[None]:
        """Within this, writes are sent without waiting for their answers, and so have no `rowcount`.

        Their errors surface by its end. A statement that returns rows still waits, at the cost of a round
        trip. `then_commit` saves the commit's round trip, for a block that is the last of its transaction.
        """
        return nullcontext()

    def insert(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        """Add rows. If another transaction took one of their keys, this one ends in a conflict."""
        if rows:
            self._insert(table, columns, rows, "")

    def upsert(self, table: Table, columns: Sequence[str], rows: Rows, changes: str = "") -> None:
        """A row that exists takes the new values, unless `changes` gives the SQL for what to set."""
        keys = table.primary_key.columns.keys()
        changes = changes or ", ".join(f"{name} = excluded.{name}" for name in columns if name not in keys)
        if rows:
            self._insert(table, columns, rows, f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {changes}")


def update_clauses(table: Table, values: Mapping[str, str], differs: str) -> tuple[str, str]:
    """The SET and the WHERE of `Transaction.update`, from each column's new value. The table is `old`."""
    keys = table.primary_key.columns.keys()
    others = [name for name in values if name not in keys]
    same = " AND ".join(f"old.{key} = {values[key]}" for key in keys)
    changed = " OR ".join(f"old.{name} {differs} {values[name]}" for name in others)
    return ", ".join(f"{name} = {values[name]}" for name in others), f"{same} AND ({changed})"


class Database(ABC):
    name: str
    """For messages. It holds no secret."""
    engine: Engine
    shared: bool
    """Whether several workers can use it at once."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[Transaction]:
        """For queries that lock nothing. Each may see commits that the one before did not."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def place(self) -> str:
        """What tells this database from a copy of its rows. A failover leaves it as it was."""

    @abstractmethod
    def admit_worker(self) -> None:
        """Refuse this process as a worker if the database cannot take another."""

    @abstractmethod
    def wait_for_alerts(self, seconds: float) -> bool:
        """Whether alerts may have been committed since the last call. For one thread only."""

    @abstractmethod
    def stop_listening(self) -> None:
        """Free what `wait_for_alerts` holds, until it is next called."""

    @abstractmethod
    def scrub(self) -> None:
        """Rid the database's files of deleted rows, as far as a client can."""

    @abstractmethod
    def _translate(self, error: BaseException) -> Exception:
        """A driver's error as a conflict, an outage or a lasting fault."""

    def keeps_others_waiting(self) -> bool:
        """Whether another process, such as the desk, has lately had to wait for this one's batches."""
        return False

    def owns(self, path: Path) -> bool:
        """Whether this is one of the database's files, which nothing else in this process may open."""
        return False

    def close(self) -> None:
        self.engine.dispose()

    def missing(self) -> MonitorError:
        return MonitorError(f"{self.name}: there is no store here. Give --store as `monitor serve` had it.")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._translate(error.orig or error) from None
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise self._translate(error) from None
