"""How much a packed file may hold, so that a small one cannot take all the memory."""

# Blog posts pack to a third of their size. The allowance is for small, repetitive files.
MOST_RATIO = 200
ALLOWANCE = 16 << 20

TOO_MUCH = f"it unpacks to more than {MOST_RATIO} times its size plus {ALLOWANCE >> 20} MiB"


def most_unpacked(packed: int) -> int:
    return MOST_RATIO * packed + ALLOWANCE
