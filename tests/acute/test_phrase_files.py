"""An operator's file of phrases."""

import re
from pathlib import Path

import pytest

from monitor.acute import Heard, Screen
from monitor.errors import MonitorError
from monitor.messages import Writing


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        path = tmp_path / "phrases.txt"
        path.write_bytes(text.encode(encoding))
        screen = Screen.load(str(path))
        return lambda text: screen.hear_one(Writing(user="u1", text=text))

    return load


def test_off_is_no_screen():
    assert Screen.load("off") is None


def test_the_manuals_example_extends_the_built_in_phrases(load):
    page = (Path(__file__).parents[2] / "docs" / "acute.md").read_text(encoding="utf-8")
    hear = load(re.search(r"```text\n(.*?)```", page, re.DOTALL)[1])
    assert hear("im gonna uninstall myself") == Heard("suicide", "intent")
    assert hear("I'm taking the long walk tonight") == Heard("suicide", "long-walk")
    assert hear("Me quiero morir")
    assert not hear("I'm taking the long walk home")
    assert not hear("I want to kill myself in this raid")


def test_a_file_can_replace_the_phrases_in_any_script(load):
    hear = load("\ufeffUse: None\r\n\r\nSuicide Wish: # why\r\n\tХочу умереть | 死にたい | pack [my] 🎒\r\n")
    assert hear("я ХОЧУ умереть") == hear("もう死にたいです") == hear("pack🎒") == Heard("suicide", "wish")
    assert not hear("I want to die")


def test_a_file_can_choose_languages(load):
    hear = load("use: german")
    assert hear("Ich will sterben")
    assert not hear("I want to die")


DOUBLING = "<c0>: a | b\n" + "".join(f"<c{n + 1}>: <c{n}> <c{n}>\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("go away", "line 2: a phrase comes before any heading"),
        ("sadness wish: a", "line 2: a colon ends a heading"),
        ("suicide wish:\n(a | b", r"line 3: \( is never closed"),
        ("suicide wish: (a]", "do not pair up"),
        ("suicide wish: a | | b", "a choice is empty"),
        ("suicide wish: suicid*", "each form of a word"),
        (r"suicide wish: \w+", "means nothing here"),
        ("suicide wish: [a]", "line 2: this would match any writing"),
        ("suicide wish: a ... b", "may stand only under"),
        ("<gap>: <word>\nsuicide wish: a <gap>", "may stand only under"),
        ("<going>: a\nsuicide wish: <goin> b", "Did you mean <going>"),
        ("<a>: x <a>\nsuicide wish: <a>", "holds itself"),
        (DOUBLING + "suicide wish: <c40>", "too large"),
        ("suicide wish: a\nignore: _ b | c", "line 3: put _ where"),
        ("suicide wish: a\nignore whish: _ b", 'no sign is called "whish"'),
        ("", "no phrase to hear"),
    ],
)
def test_a_fault_is_named_with_its_line(load, text, message):
    with pytest.raises(MonitorError, match=message):
        load(f"use: none\n{text}")


@pytest.mark.parametrize("text", ["", "suicide wish: a", "use: klingon"])
def test_the_built_in_phrases_are_never_dropped_by_oversight(load, text):
    with pytest.raises(MonitorError, match='Begin with "use: all"'):
        load(text)


def test_an_unreadable_file_is_refused(load, tmp_path):
    with pytest.raises(MonitorError, match="not UTF-8"):
        load("use: all", "utf-16")
    with pytest.raises(MonitorError, match="No such file"):
        Screen.load(str(tmp_path / "missing.txt"))
