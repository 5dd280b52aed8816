"""docs/reference/ says what the code says."""

from monitor.service.settings import Settings
from scripts.write_reference import COMMAND, pages, setting_meanings


def test_the_reference_is_up_to_date():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, f"Run `{COMMAND}`, and commit docs/reference/."


def test_every_setting_has_a_docstring_for_the_reference():
    assert set(setting_meanings()) == set(Settings.model_fields)
