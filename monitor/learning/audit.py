"""The audit sample: users drawn at random for review, whose verdicts show whom the model misses."""

from xxhash import xxh3_64_intdigest

AUDIT_AT = 5
"""Reviewers are asked about an audited user who has this many writings."""
MOST_AUDITED = 1000


def draw(user: str) -> float:
    """A number from 0 to 1 that depends on the id alone. Those under the audit share are audited.

    >>> sum(draw(f"user-{number}") < 0.1 for number in range(10_000)) in range(900, 1100)
    True
    """
    return (xxh3_64_intdigest(user.encode(), seed=0xA0D17) >> 11) / 2**53
