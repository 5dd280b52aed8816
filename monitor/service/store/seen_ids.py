"""Each user's older writing ids, in blocks, so that a commit writes little more than what it adds."""

from collections.abc import Iterator, Sequence

from monitor.service.store.database import Rows, Transaction
from monitor.service.store.schema import seen_ids
from monitor.state import ID_BLOCK, ID_BLOCK_BYTES, UserState, sorted_ids

MOST_IDS = 1 << 20
"""Of one user: a writing every eight seconds for 90 days. The blocks form a ring of this size."""


def filled_blocks(key: bytes, before: UserState, new_ids: bytes) -> Iterator[tuple[bytes, int, int, bytes]]:
    ids, slots = before.recent_ids + new_ids, MOST_IDS // ID_BLOCK
    for index in range(len(ids) // ID_BLOCK_BYTES)[-slots:]:
        block = before.id_blocks + index
        yield key, block % slots, block, ids[index * ID_BLOCK_BYTES : (index + 1) * ID_BLOCK_BYTES]


def save(transaction: Transaction, blocks: Rows) -> None:
    transaction.upsert(seen_ids, ("user_key", "slot", "block", "digests"), blocks)


def complete(transaction: Transaction, states: dict[bytes, UserState], keys: Sequence[bytes]) -> None:
    """Give these users' states their `older_ids`."""
    blocks: dict[bytes, dict[int, bytes]] = {}
    for key, block, digests in transaction.fetch(seen_ids, "user_key, block, digests", keys):
        blocks.setdefault(key, {})[block] = digests
    for key, own in blocks.items():
        states[key] = states[key]._replace(
            id_blocks=max(own) + 1, older_ids=sorted_ids(b"".join(own.values()))
        )
