"""The ranges of the options that several recipes take."""

from typing import Annotated

from pydantic import Field

Probability = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(ge=1, le=1000)]
Updates = Annotated[int, Field(ge=1, le=10_000)]

EARLY = (1, 3)
"""Where a paper does not say what its classifier was shown, it also sees histories up to these chunks."""
