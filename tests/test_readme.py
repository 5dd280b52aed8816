import re
import shlex
from pathlib import Path

import pytest

from monitor.service.store.inspection import stored_alerts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def tour(run_monitor, tmp_path_factory):
    """The folder in which the README's first commands ran, and what each printed."""
    folder = tmp_path_factory.mktemp("tour")
    [block] = (block for block in blocks("README.md", "sh") if block.startswith("monitor demo"))
    commands = [shlex.split(line, comments=True)[1:] for line in block.splitlines()]
    return folder, [(command[0], run_monitor(*command, cwd=folder).stdout) for command in commands]


def test_the_first_commands_and_the_python_examples_run(tour, monkeypatch, capsys):
    folder, printed = tour
    assert all(text or command == "serve" for command, text in printed)
    monkeypatch.chdir(folder)
    research, watching = blocks("docs/python.md", "python")
    assert len(research.splitlines()) <= 10
    exec(research, {})
    assert "erde@50" in capsys.readouterr().out and r"F\_latency" in Path("results.tex").read_text()
    assert Path("erde-by-k.pdf").read_bytes().startswith(b"%PDF")
    exec(watching, {})
    assert capsys.readouterr().out.startswith("1 0.")


def test_the_demo_serves_replays_and_says_that_it_is_invented(call_monitor, tour, tmp_path):
    folder, [(_, printed), *_] = tour
    kept = folder / "demo"
    assert "invented" in printed.splitlines()[0]
    assert "invented" in (kept / "report.html").read_text()

    rows = dict(re.findall(r"^(budget@0.05|erde@5|erde@50|f-latency) +(\d.*)$", printed, re.MULTILINE))
    assert len(set(rows.values())) == 4

    decisions = tmp_path / "decisions.txt"
    call_monitor("replay", kept / "feed", "--model", kept / "demo.model", "--decisions", decisions)
    replayed = {user: int(k) for user, alerted, k in map(str.split, decisions.open()) if alerted == "1"}
    served = stored_alerts(kept / "monitor.db")
    assert {alert.user: alert.k for alert in served if alert.reason == "threshold"} == replayed
    assert f"alerted {len(replayed)} of them" in printed


def test_the_demo_leaves_a_used_folder_alone(call_monitor, tmp_path):
    (tmp_path / "monitor.db").write_text("mine")
    assert "not an empty folder" in call_monitor("demo", "--keep", tmp_path, ok=False).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), anchor


def test_the_example_of_learning_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/learning.md", "python")[0], found := {})
    assert found["monitor"].forget("u1")


def test_the_tests_that_the_guarantees_name_exist():
    written = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in written] == []


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[2:])
