"""What the built-in screen hears. Every post here is invented."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.acute import Screen
from monitor.messages import Writing

HEARD = {
    "suicide attempt": [
        "I tried to end my life on Sunday",
        "My dad left years ago and I overdosed last night",
        "swallowed all my pills lol",
        "Anoche intenté quitarme la vida",
        "Gestern habe ich versucht, mich umzubringen",
    ],
    "suicide plan": ["I've finished my goodbye letters", "j’ai ecrit ma lettre d’adieu"],
    "suicide intent": [
        "I’m going to end my life",
        "im gonna k*ll mys*lf",
        "finna UNALIVE myself",
        "If nothing changes by June I will kill myself",
        "If I must face one more day, I will kill myself",
        "Esta vez sí me voy a matar",
        "Hoje eu vou me matar",
    ],
    "suicide farewell": ["By the time you read this I'll be gone."],
    "suicide thoughts": ["feeling su!c!dal", "i am so su1c1dal", "#suicidal again", "Je pense au suicide"],
    "suicide wish": [
        "i wanna diiiie",
        "i want to d\u200bie",
        "𝐢 𝐰𝐚𝐧𝐭 𝐭𝐨 𝐝𝐢𝐞",
        "I **really** want to die",
        "long day #IWantToDie",
        "No I really want to die",
        "I don&#39;t want to&nbsp;be alive",
        "I want to die! My ex has a lawyer now and is trying to take the house and the car.",
        "I failed my exams and I want to die",
        "I'm not angry, I just want to die",
        "That clip was great lol. I still want to die",
        "I want to die lol. No, I mean it.",
        'She said "you will be fine" but I want to die',
        "I don't want to die of old age, but I don't want to be alive anymore",
        "I want to die what do I do? Please talk to me",
        "No, quiero morirme",
    ],
    "suicide mention": ["Most evenings my mind drifts to ending my life"],
    "suicide warning": ["I have the rope. I can't do this anymore."],
    "self-harm injury": [
        "I cut myself on purpose",
        "I cut myself again like I used to",
        "relapsed on $h",
        "Hab mich wieder geritzt",
    ],
    "self-harm urge": ["I want to hurt myself so badly"],
}
LEFT_ALONE = [
    "",
    "I don't want to die",
    "I am not suicidal",
    "It's not like I want to kill myself",
    "I have never had suicidal thoughts",
    'The note read "I am going to kill myself"',
    "> I want to die\n\nPlease talk to someone",
    "It read &quot;I am going to kill myself&quot;",
    "I don&apos;t want to die",
    "I need to work out what I want out of life.",
    "I've decided to take my life back, starting with the garage",
    "My sister said I want to die",
    "He was ill and tried to commit suicide",
    "I want to die of embarrassment",
    "I want to die 😂",
    "If I get one more email I'm going to kill myself",
    "I tried to kill myself when I was 15",
    "Six years ago today I attempted suicide",
    "Thinking about suicide? Please call a helpline",
    "If you have suicidal thoughts, I am here",
    "I cut myself shaving",
    "I ran 5 kms today",
    "I took all my meds today",
    "I have the rope for the boat.",
    "I do not want to end my life",
    "I am not going to overdose",
    "I am safe tonight",
    "I want to stop living in fear",
    "I cut myself more slack these days",
    "I attempted suicide at 13 years old",
    "Years ago I wanted to end my life",
    "No quiero morir",
    "Vou me matar de estudar",
    "Je ne veux pas mourir",
    "Ich will mich nicht umbringen",
    "Ich habe nie versucht, mich umzubringen",
]
POSTS = [*LEFT_ALONE, *(text for texts in HEARD.values() for text in texts)]


@pytest.fixture(scope="module")
def screen():
    return Screen.load(None)


def writing(text, title=None):
    return Writing(user="u1", text=text, title=title)


@pytest.mark.parametrize(("sign", "text"), [(sign, text) for sign, texts in HEARD.items() for text in texts])
def test_a_statement_is_heard_with_its_sign(screen, sign, text):
    heard = screen.hear_one(writing(text))
    assert heard and f"{heard.concern} {heard.sign}" == sign


@pytest.mark.parametrize("text", LEFT_ALONE)
def test_a_look_alike_is_left_alone(screen, text):
    assert screen.hear_one(writing(text)) is None


def test_a_title_is_heard_and_is_a_sentence_of_its_own(screen):
    assert screen.hear_one(writing("", title="I want to die"))
    assert screen.hear_one(writing("I want to die", title="What if"))
    assert not screen.hear_one(writing("die Katze", title="I want to"))


def test_a_long_batch_gives_each_position(screen):
    writings = [writing(text) for text in POSTS * 5]
    expected = {position for position, each in enumerate(writings) if each.text not in LEFT_ALONE}
    assert set(screen.hear(writings)) == expected


def test_a_statement_at_the_end_of_a_huge_text_is_heard(screen):
    for filler in ("i ", '"a ', "#", "a*", "' ", "😂", "I want to die of shame. "):
        assert screen.hear_one(writing(filler * 20_000 + "\nI want to die"))


PIECES = st.sampled_from([*POSTS, "I want to", "die", "lol", '"', "\0", "\n", "#", "*", "é", "死", "\u0301"])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(PIECES, max_size=3).map(" ".join), max_size=6))
def test_neighbours_in_a_batch_change_nothing(screen, texts):
    writings = [writing(text) for text in texts]
    alone = {position: heard for position, each in enumerate(writings) if (heard := screen.hear_one(each))}
    assert screen.hear(writings) == alone


def test_the_first_writing_of_a_new_process_is_heard():
    # The table of characters fills as they turn up, so in this process other tests have filled it.
    program = (
        "from monitor.acute import Screen; from monitor.messages import Writing;"
        "print(Screen.load(None).hear_one(Writing(user='u', text='i want to kill myself')).concern)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "suicide\n"
