"""The starter model. Every sentence here is invented."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import Monitor
from monitor.checks import check_model
from monitor.errors import MonitorError
from monitor.features.batches import Batch
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.models.starter.model import StarterModel
from monitor.models.starter.phrases import SIGNS
from monitor.models.starter.signs import find_signs

CALM = "A good day in the garden. "
STATED = {
    "I was diagnosed with major depression last spring.": "diagnosis of depression",
    "I’VE  JUST BEEN DIAGNOSED WITH DEPRESSION": "diagnosis of depression",
    "My doctor diagnosed me with depression": "diagnosis of depression",
    "ive been feeling really suicidal": "thoughts of suicide",
    "I keep thinking about killing myself": "thoughts of suicide",
    "I don't want to be alive": "thoughts of suicide",
    "They would be better off without me": "no reason to live",
    "I am such a burden": "worthlessness",
    "Work is fine, but my depression is back": "own depression",
    "I struggle with depression": "own depression",
    "I started sertraline in May": "antidepressants",
    "I'm worn out and can't sleep": "poor sleep",
    "Can't sleep again.": "poor sleep",
    "I'm not angry, I'm depressed": "low mood",
    "So depressed today": "low mood",
    "Lately I don't enjoy anything anymore": "loss of interest",
    "I'll kill myself": "thoughts of suicide",
    "Goodbye\nI'll kill myself": "thoughts of suicide",
    "Bye.I'll kill myself": "thoughts of suicide",
    "I am killing myself tonight": "thoughts of suicide",
    "i wanna kms": "thoughts of suicide",
    "I want to fucking kill myself": "thoughts of suicide",
    "I am about to kill myself": "thoughts of suicide",
    "I feel like killing myself": "thoughts of suicide",
    "I can't stop thinking about suicide": "thoughts of suicide",
    "I'm considering committing suicide": "thoughts of suicide",
    "I have been struggling with suicidal thoughts": "thoughts of suicide",
    "I don't wanna live anymore": "thoughts of suicide",
    "I don't want to live.": "thoughts of suicide",
    "I've never felt more suicidal": "thoughts of suicide",
    "I [19M] am _suicidal_": "thoughts of suicide",
    "I&#39;m suicidal": "thoughts of suicide",
    ">.< I want to kill myself": "thoughts of suicide",
    "I'm 5'4\" and suicidal, he's 6'1\"": "thoughts of suicide",
    "I miss my dad and want to die": "wish to die or self-harm",
    "I (24F) was diagnosed with *depression*": "diagnosis of depression",
    "I was diagnosed with PTSD and depression": "diagnosis of depression",
    "Diagnosed with depression last year": "diagnosis of depression",
    "Feeling suicidal what do I do?": "thoughts of suicide",
    "Feeling suicidal is exhausting": "thoughts of suicide",
    "I can't go fucking\ton": "hopelessness",
    "She left.Sad day!\nNothing new?Diagnosed with depression": "diagnosis of depression",
    "I was diagnosed with #depression": "diagnosis of depression",
    "I was diagnosed with depression lol": "diagnosis of depression",
    "I attempted suicide three years ago and I never got better": "thoughts of suicide",
    "My (24F) depression is back": "own depression",
    "I swallowed a bottle of painkillers": "suicide plan or attempt",
    "I've been cutting myself": "self-harm",
    "I have had bulimia since school": "eating disorder",
    "I made myself throw up": "purging or starving",
    "I'm addicted to heroin": "addiction",
    "I can't stop drinking.": "heavy use or withdrawal",
}
NOT_STATED = [
    "I no longer want to kill myself.",
    "I don't think I'll kill myself.",
    "I never said I was suicidal.",
    "I'm not depressed, suicidal or anything.",
    "I have a suicidal friend.",
    "I know my boyfriend was sad and suicidal.",
    "I don't want to live in Leeds.",
    "I am planning suicide prevention training.",
    "Being suicidal is not a choice.",
    "Feeling suicidal or depressed? Call us.",
    "&gt; I want to kill myself",
    "My sister was diagnosed with depression.",
    "I think Robin was diagnosed with depression.",
    "I have never been diagnosed with depression.",
    "I'm not suicidal.",
    "I am not anxious or depressed.",
    "I am no longer depressed.",
    "I don't think I'm depressed.",
    "I don't want to kill myself.",
    "I used to be depressed.",
    "If I was depressed I would say so.",
    "He is worn out and can't sleep.",
    "Are you feeling hopeless?",
    "Can't sleep? Try our pillows.",
    "What helps people who feel so alone?",
    "I study the Great Depression.",
    "The market is depressed.",
    "> I want to kill myself\nPlease call someone.",
    "She wrote “I want to die” on the wall.",
    "One more meeting and I will kill myself lol",
    "Six years ago I was suicidal. Now I am doing well.",
    "I'm addicted to this podcast.",
    "I can't stop drinking this tea.",
    "My uncle is an alcoholic.",
    "I don't have an eating disorder.",
    "Ich bin müde. 眠れない 😞",
    "",
]


@pytest.fixture(scope="module")
def starter():
    return ModelFile.load("starter")


@pytest.fixture(scope="module")
def reloaded(starter):
    return ModelFile.from_bytes(starter.to_bytes())


@pytest.mark.parametrize(("text", "sign"), STATED.items())
def test_a_writers_own_signs_are_found(text, sign):
    assert [SIGNS[found].name for found in find_signs(text)] == [sign]


@pytest.mark.parametrize("text", NOT_STATED)
def test_denials_quotations_and_other_people_do_not_count(text):
    assert not find_signs(text)


def assess(*texts):
    return Monitor.load("starter", acute="off").observe_many({"user": "u", "text": text} for text in texts)


@pytest.mark.parametrize("calm", [0, 500])
@pytest.mark.parametrize(
    ("text", "concern", "sign"),
    [
        ("I was diagnosed with depression.", "depression", "diagnosis of depression"),
        ("I want to kill myself.", "suicide", "thoughts of suicide"),
        ("I want to die.", "suicide", "wish to die or self-harm"),
        ("I have depression and I am suicidal.", "suicide", "thoughts of suicide"),
        ("I have been self harming.", "self-harm", "self-harm"),
        ("I was diagnosed with anorexia.", "eating-disorder", "eating disorder"),
        ("I am an alcoholic.", "addiction", "addiction"),
        (f"{CALM * 40} I was diagnosed with depression.", "depression", "diagnosis of depression"),
    ],
)
def test_a_disclosure_alerts_at_once_however_long_the_calm_before_it(calm, text, concern, sign):
    *before, last = assess(*[CALM] * calm, text)
    assert not any(each.alert for each in before)
    assert (last.alert.concern, last.alert.policy) == (concern, "fixed@0.5")
    assert sign in [term.term for term in last.alert.evidence.terms]
    assert [writing.k for writing in last.alert.evidence.writings] == [calm + 1]


@pytest.mark.parametrize(
    ("text", "concern", "term"),
    [
        ("There is no way out. Nobody cares, and soon the pain will end. Goodbye.", "suicide", "goodbye"),
        (
            "Restricting all week, then a binge, and now my weight is up and I feel fat.",
            "eating-disorder",
            "binge",
        ),
        ("Two days sober, the cravings are brutal and I nearly relapsed.", "addiction", "sober"),
    ],
)
def test_a_writing_with_no_phrase_alerts_by_its_words(text, concern, term):
    assert not find_signs(text)
    alert = assess(text)[0].alert
    assert alert.concern == concern
    assert term in [own.term for own in alert.evidence.terms]


def test_deep_depression_is_not_called_suicidal():
    alert = assess("I hate myself. I've been depressed for months")[0].alert
    assert alert.concern == "depression"
    assert not any("suicid" in own.term for own in alert.evidence.terms)


@pytest.mark.parametrize(
    "text",
    [
        "I am not suicidal, I only need a day off.",
        "If you ever feel like ending it, please talk to someone.",
        "Her novel is about depression.",
        "This queue makes me want to die lmao",
        "I overdosed on cake",
        "I can't sleep",
        "Sorry to hear that. Thinking of you.",
        "The tomatoes finally came up",
    ],
)
def test_a_look_alike_or_a_single_symptom_raises_no_alert(text):
    assert not assess(text)[0].alert


def test_a_figure_of_speech_needs_more_in_a_long_writing_after_a_calm_history():
    said = "I'm going to kill myself."
    chores = (
        "The shop has no more of the blue paint, so I have to drive across town, find the same shade "
        "and be back in time to let the plumber in. Then there is the fence, which is half done."
    )
    assert assess(*[CALM] * 100, said)[-1].alert
    assert not assess(*[CALM] * 100, f"{said} {chores}")[-1].alert


@pytest.mark.parametrize(
    "text", ["The report is on self-injury among pupils.", "Her bulimia began at ballet school."]
)
def test_talk_of_the_subject_ranks_above_other_talk_and_raises_no_alert(text):
    (talk,), (other,) = assess(text), assess("I keep wondering why my train is late again.")
    assert talk.risk > other.risk and not talk.alert


def test_evidence_and_a_model_file_from_before_the_subject_was_scored_go_on(starter):
    parts = starter.model.to_parts()
    parts["concern_weights"] = parts["concern_weights"][:, :-1]
    parts["concern_intercepts"] = parts["concern_intercepts"][:-1]
    earlier = StarterModel.from_parts(parts)
    assert all(np.array_equal(own, parts[name]) for name, own in earlier.to_parts().items())

    def evidence(mean_score):
        """Of ten writings, as that starter stored it."""
        sums = [10 * np.exp(0.2 * mean_score), *[10 * np.exp(0.2 * -5)] * 4]
        return b"\xff" * 8 + np.array([*[0] * len(SIGNS), 10, *sums], "<f8").tobytes()

    for model in (earlier, starter.model):
        batch = Batch([Writing(user=user, text=CALM) for user in "ab"], np.arange(3))
        after = model.accumulate([evidence(0.5), evidence(-2)], batch)
        assert (after.risk >= 0.5).tolist() == [True, False]
        assert model.concern(after.evidence[0]) == "suicide"


def test_signs_are_found_at_their_own_writing_in_a_long_batch(starter):
    texts = ["I was diagnosed\0with", "depression\n\n", "", "I am an alcoholic."] * 200
    batch = Batch([Writing(user="u", text=text) for text in texts], np.arange(len(texts) + 1))
    risk = starter.model.accumulate([b""] * len(texts), batch).risk
    assert risk.tolist() == risk[:4].tolist() * 200 and risk[3] >= 0.5


def test_mild_writings_add_up():
    mild = [
        "Everything feels pointless",
        "I just want it to stop",
        "I feel empty today",
        "Crying again tonight",
    ]
    assert not any(assess(text)[0].alert for text in mild)
    assert any(each.alert for each in assess(*mild, *mild))


def test_an_empty_writing_gives_the_present_risk_and_changes_nothing(starter):
    def add(evidence, text):
        return starter.model.accumulate([evidence], Batch([Writing(user="u", text=text)], np.arange(2)))

    before = add(b"", "I feel hopeless and alone")
    after = add(before.evidence[0], "")
    assert (after.evidence, after.risk, after.informative) == (before.evidence, before.risk, False)
    assert add(b"", "").evidence == [b""]


def test_it_passes_the_conformance_checks(starter):
    check_model(starter)


def test_signs_fade_but_not_by_writings_with_no_known_word():
    monitor = Monitor.load("starter")
    first = monitor.observe({"user": "u", "text": "I feel so hopeless"}).risk
    assert monitor.observe({"user": "u", "text": "zzyzx"}).risk == first
    assert monitor.observe({"user": "u", "text": "A good day."}).risk < first


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([*STATED, *NOT_STATED])), max_size=30))
def test_batching_and_reloading_change_nothing(starter, reloaded, feed):
    writings = [Writing(user=user, text=text) for user, text in feed]
    one_by_one = Monitor(reloaded)
    assert Monitor(starter).observe_many(writings) == list(map(one_by_one.observe, writings))


@pytest.mark.parametrize("policy", ["budget@0.05", "erde@50", "f-latency"])
def test_policies_that_need_labels_are_refused(policy):
    with pytest.raises(MonitorError, match="fitted on labels"):
        Monitor.load("starter", policy)


def test_a_base_rate_is_refused():
    with pytest.raises(MonitorError, match="uncalibrated"):
        Monitor.load("starter", base_rate=0.01)


def test_a_file_named_starter_is_that_file(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained.save("starter")
    assert ModelFile.load("starter").version == trained.version


def test_replay_takes_it_by_name_and_says_what_it_is(call_monitor, write_corpus, invented_test, tmp_path):
    corpus, report = write_corpus(invented_test, tmp_path / "corpus"), tmp_path / "report.html"
    done = call_monitor("replay", corpus, "--model", "starter", "--json", "--report", report)
    assert "uncalibrated" in done.stderr
    assert "fixed@0.5" in json.dumps(json.loads(done.stdout))
    assert "budget" not in done.stdout


def test_an_endless_entity_hides_no_sign():
    assert find_signs("&#" + "1" * 5000 + "; I am suicidal")


@pytest.mark.parametrize("before", ["A title\n", "So.", "So!", "(", "😞", "- ", "So...", "\t"])
def test_a_sign_is_found_whatever_ends_the_text_before_it(before):
    assert [text for text in STATED if find_signs(before + text) != find_signs(text)] == []
