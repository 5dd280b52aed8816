"""What must hold for every trained model. Each check takes its file, a feed and a policy's name."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from monitor.checks.invariants import assert_batching_changes_nothing, assert_no_look_ahead, run
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.models import archive

WORDLESS = ["", "   ", "!!! ...", "12345"]
FOREIGN = ["Ζωή κήπος.", "今日は眠れない", "لا أستطيع النوم", "Мне грустно"]
ODD = ["\x00", "\u200d\u0301", "ж" * 100_000, "? " * 5000, "*", "🇫🇷" * 3, "<weekend>", "@someone"]

Feed = Sequence[Writing]


def check_batching_changes_nothing(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    random = Random(0)
    cuts = random.choices(range(len(feed)), k=8)
    assert_batching_changes_nothing(model_file.engine(policy), feed, cuts, random)


def check_no_look_ahead(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    for length in (1, 5):
        assert_no_look_ahead(model_file.engine(policy), feed, length)


def check_no_evidence_no_alert(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    wordless = [Writing(user="u", text=text) for text in WORDLESS]
    assert not model_file.engine("fixed@0").step({}, wordless).alerts, "A writing with no words can alert."


def check_any_text_is_scored(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    engine = model_file.engine(policy)
    odd = [replace(feed[0], id=None, text=text) for text in (*WORDLESS, *FOREIGN, *ODD)]
    for batch in ([], odd, *([writing] for writing in odd)):
        risk = engine.step({}, batch).scores.risk
        assert len(risk) == len(batch), "There is not one risk for each writing."
        assert ((risk > 0) & (risk < 1)).all(), "A risk is not strictly between 0 and 1."


def check_evidence_holds_no_text(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    marked = [replace(writing, text=f"qzxvjwk {writing.text} qzxvjwk") for writing in feed[:20]]
    states = model_file.engine(policy).step({}, marked).states.values()
    assert not any(b"qzxvjwk" in state.evidence for state in states), "Evidence, which is stored, holds text."


def check_scoring_does_not_grow_the_model(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    def size_after(word: str) -> int:
        new = [
            replace(writing, text=f"{writing.text} {word}{'x' * at}") for at, writing in enumerate(feed[:20])
        ]
        model_file.engine(policy).step({}, new)
        return sum(part.nbytes for part in archive.unpack(replace(model_file).to_bytes())[1].values())

    # The first call fills whatever the model computes on first use.
    assert size_after("wvkq") >= size_after("jxzq"), "The model grows with the writings that it scores."


def check_a_saved_file_decides_the_same(model_file: ModelFile, feed: Feed, policy: str | None) -> None:
    loaded = ModelFile.from_bytes(model_file.to_bytes(), model_file.overrides, trust_code=model_file.trusted)
    assert loaded.version == model_file.version, "The version changes when the file is saved and opened."
    assert run(loaded.engine(policy), feed) == run(model_file.engine(policy), feed), (
        "The model decides otherwise once it is saved and opened."
    )


CHECKS = (
    check_batching_changes_nothing,
    check_no_look_ahead,
    check_no_evidence_no_alert,
    check_any_text_is_scored,
    check_evidence_holds_no_text,
    check_scoring_does_not_grow_the_model,
    check_a_saved_file_decides_the_same,
)
