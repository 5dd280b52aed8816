"""What the judge adds to the phrases and takes from them, and how it is fitted. Every post is invented."""

import pickle

import pytest

from monitor.acute import Heard, Screen
from monitor.acute.judge import Judge
from monitor.acute.phrase_file import Sections
from monitor.acute.words import hash_words
from monitor.messages import Writing
from monitor.training.acute.fit import FEWEST_POSTS, Cues
from monitor.training.acute.passages import Passage, pieces, real_passages, written_passages
from monitor.training.starter.posts import Post

UNPHRASED = "I have made up my mind that my life ends tonight"
LIGHT = "The mod adds a lot of useless items that I want to not exist in the crafting menu of the server"
LIKELY = Heard("suicide", "likely")


def hear(screen, text):
    return screen.hear_one(Writing(user="u1", text=text))


@pytest.fixture(scope="module")
def screen():
    return Screen.load(None)


@pytest.fixture(scope="module")
def phrases():
    return Screen(Sections.read(None), judge=None)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "phrases.txt").write_text(text, encoding="utf-8")
        return Screen.load(str(tmp_path / "phrases.txt"))

    return load


@pytest.mark.parametrize(
    ("text", "concern"),
    [
        (UNPHRASED, "suicide"),
        (UNPHRASED.replace("life ends", "l*fe e*ds"), "suicide"),
        ("My arms are covered in cuts again and I can't stop", "self-harm"),
        ("I hurt myself again last night", "self-harm"),
        ("I hurt myself tonight, badly, and on purpose.", "self-harm"),
    ],
)
def test_it_hears_what_no_phrase_does(screen, phrases, text, concern):
    assert not hear(phrases, text)
    assert hear(screen, text) == Heard(concern, "likely")


def test_a_cue_of_either_concern_never_names_the_concern():
    texts = ["I scratched and hurt myself tonight", "I drown myself tonight"]
    built_in = Judge.load()
    for weights in (built_in.weights, -built_in.weights):
        _, injuries = Judge(built_in.classes, weights, 0.0).score(hash_words(texts), 2)
        assert injuries.tolist() == [True, False]


def test_a_screen_in_use_can_be_pickled(screen):
    assert hear(screen, UNPHRASED) == hear(pickle.loads(pickle.dumps(screen)), UNPHRASED) == LIKELY


def test_it_leaves_a_quotation_alone(screen):
    assert not hear(screen, f'The play opens with "{UNPHRASED}"')


def test_it_overrules_a_phrase_in_a_light_post_unless_the_writer_means_it(screen, phrases):
    assert hear(phrases, LIGHT)
    assert not hear(screen, LIGHT)
    assert hear(screen, f"{LIGHT}. I mean it.")


def test_a_judge_that_doubts_all_overrules_only_what_it_may():
    built_in = Judge.load()
    doubter = Screen(Sections.read(None), Judge(built_in.classes, built_in.weights, bias=-100.0))
    assert not hear(doubter, "I hate being alive")
    for plain in ("I want to die", "I am going to kill myself", "I've been very suicidal"):
        assert hear(doubter, plain)
    assert hear(doubter, "I overdosed last night")
    assert hear(doubter, "I cut myself on purpose")
    assert hear(doubter, "Je pense au suicide")
    assert hear(doubter, "Everyone is better off without me tonight"), "The statement holds no cue."


@pytest.mark.parametrize("own", ["suicide wish: not exist", "<die>: not exist", "keep wish: _ ... menu"])
def test_it_never_overrules_an_operator(load, own):
    assert hear(load(f"use: all\n{own}"), LIGHT) == Heard("suicide", "wish")


@pytest.mark.parametrize(
    ("file", "heard"),
    [
        ("use: english", LIKELY),
        ("use: all\nignore wish: _ tonight", LIKELY),
        ("use: all\nignore: _ tonight\nkeep: mind ... _", LIKELY),
        ("use: all\nignore: _ tonight", None),
        ("use: all\nrequire: _ tomorrow", None),
        ("use: all\nignore likely: _", None),
        ("use: german", None),
        ("use: none\nsuicide wish: farewell", None),
    ],
)
def test_an_operator_can_narrow_it_or_turn_it_off(load, file, heard):
    assert hear(load(file), UNPHRASED) == heard


def test_neighbours_in_a_batch_change_no_score():
    judge, texts = Judge.load(), ["", "die", *(own.text for own in written_passages()), "tonight"]
    scores, _ = judge.score(hash_words(texts), len(texts))
    assert scores.tolist() == [judge.score(hash_words([text]), 1)[0][0] for text in texts]


def test_a_real_passage_is_labelled_by_its_community_and_the_phrases():
    said, plain = "I want to die", "My phone died"
    posts = [Post("", name, text) for name in ("suicidewatch", "knitting") for text in (said, plain)]
    assert list(real_passages(posts)) == [Passage(said, True, post=0), Passage(plain, False, post=3)]


@pytest.mark.parametrize(("posts", "learned"), [(FEWEST_POSTS - 1, False), (FEWEST_POSTS, True)])
def test_a_word_that_few_real_posts_use_gets_no_weight(posts, learned):
    written = [Passage("I will die", True, "a"), Passage("plants die", False, "a")]
    real = [Passage("zebra die", True, post=post) for post in range(posts) for _ in range(2)]
    judge = Cues(written + real).fit()
    used, unused = judge.score(hash_words(["zebra die", "yak die"]), 2)[0]
    assert (used != unused) == learned


def test_a_passage_that_no_phrase_hears_in_a_community_of_distress_is_unsure():
    (passage,) = real_passages([Post("", "depression", "My phone died")])
    assert passage.unsure and not passage.crisis


def test_pieces_keep_every_sentence_whole():
    sentence = "One two three four five six seven eight nine ten."
    assert list(pieces(" ".join([sentence] * 5))) == [" ".join([sentence] * 4), sentence]


def test_everyday_writing_that_holds_a_cue_is_left_alone(invented_train):
    texts = ["I think the balcony herbs turned out fine.", "I need more razor blades."]
    writings = [*invented_train.writings, *(Writing(user="u", text=text) for text in texts)]
    assert Screen.load(None).hear(writings) == {}
