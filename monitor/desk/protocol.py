"""The operator's own protocol and crisis contacts, from a Markdown file."""

import logging
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

log = logging.getLogger(__name__)

_EMERGENCY = "If someone is in immediate danger, call the emergency number where they are.\n\n"
_NOT_SET = _EMERGENCY + "An admin can put your team's own steps here, with the setting `desk_protocol`."
_UNREADABLE = _EMERGENCY + "**Your team's protocol could not be read.** Please tell an admin."

# Line breaks are kept, so that a plain list of phone numbers looks as it was typed.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")


def protocol_html(path: Path | None) -> Markup:
    """Read afresh each time, so that a changed phone number shows at once."""
    try:
        text = path.read_text("utf-8-sig") if path else ""
    except (OSError, UnicodeDecodeError):
        log.warning("desk_protocol: %s cannot be read. Check that it is there, and saved as UTF-8.", path)
        text = _UNREADABLE
    tokens = _MARKDOWN.parse(text if text.strip() else _NOT_SET)
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h2"
        for child in token.children or []:
            if child.type == "link_open":
                # Leaving the page could lose a note that was typed.
                child.attrs |= {"target": "_blank", "rel": "noreferrer"}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
