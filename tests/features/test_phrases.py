"""A wording that the quick first pass missed would never be found."""

from itertools import product
from re import _parser

import pytest

from monitor.features.characters import code_points
from monitor.models.starter.matching import Matcher
from monitor.models.starter.phrases import CRISIS_LANGUAGE, SIGNS


def wordings(pattern):
    """Every text that a parsed pattern describes, with each repeat taken at most once."""
    return map("".join, product(*(choices(kind.name, value) for kind, value in pattern)))


def choices(kind, value):
    match kind, value:
        case "LITERAL", code:
            return [chr(code)]
        case "BRANCH", (_, branches):
            return [text for branch in branches for text in wordings(branch)]
        case "IN", members:
            return [text for member in members for text in wordings([member])]
        case "MAX_REPEAT", (0, _, repeated):
            return ["", *wordings(repeated)]
        case "ASSERT" | "ASSERT_NOT", _:
            return [""]
    raise NotImplementedError(kind)


@pytest.mark.parametrize("sign", [own for own in SIGNS if own != CRISIS_LANGUAGE], ids=lambda sign: sign.name)
def test_the_first_pass_lets_every_wording_through(sign):
    texts = [text for phrase in sign.phrases for text in wordings(_parser.parse(phrase))]
    assert len(texts) >= len(sign.phrases)
    matcher = Matcher([sign], also=())
    marked = code_points([text.upper().replace(" ", "’_\t*") for text in texts])
    assert list(matcher.candidates(*marked)) == list(range(len(texts)))
