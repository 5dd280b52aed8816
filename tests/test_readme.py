import re
import subprocess
import sys
from pathlib import Path

import pytest

from monitor import Writing
from monitor.records import RecordParser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), anchor


def test_pages_that_the_code_names_exist():
    for folder in "monitor", "deploy", "scripts", "benchmarks":
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in {".py", ".html", ".yml", ".yaml", ".json"}:
                for page, anchor in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text()):
                    assert (ROOT / page).exists(), (path, page)
                    assert not anchor or anchor in anchors(ROOT / page), (path, anchor)


def test_the_example_of_learning_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/learning.md", "python")[0], found := {})
    assert found["watcher"].forget("u1")


def test_the_example_of_serving_an_export_runs(tmp_path):
    (tmp_path / "export.csv").write_text('Username;Body\nZoë;"Two\nlines 😞"\n', encoding="utf-8-sig")
    [command] = (own for own in blocks(ROOT / "docs/corpora.md", "sh") if "export.csv" in own)
    subprocess.run(command.replace("python", sys.executable, 1), shell=True, check=True, cwd=tmp_path)
    [line] = (tmp_path / "export.jsonl").read_bytes().splitlines()
    assert RecordParser().parse(line) == Writing(user="Zoë", text="Two\nlines 😞")


def test_the_example_of_a_policy_runs():
    exec(blocks("docs/policies.md", "python")[0], found := {})
    assessment = found["watcher"].observe({"user": "u1", "text": "I was diagnosed with depression."})
    assert assessment.alert.policy == "high-mean"


def test_the_tests_that_the_guarantees_name_exist():
    written = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text())
    assert named and [name for name in named if f"def {name}(" not in written] == []


def test_the_readme_lists_every_page():
    assert all(f"({page.relative_to(ROOT).as_posix()})" in PAGES[0].read_text() for page in PAGES[2:])
