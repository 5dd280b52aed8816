"""An author's own words, without markup and without what they quote."""

import html
import re

_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9]*+)[^<>]*>")
_ENDS_LINE = frozenset(("p", "li", "div", "tr", "td", "pre", "summary", *(f"h{size}" for size in "123456")))
# Discourse puts a quotation's heading, and a linked page's preview, in an aside.
_OTHERS_WORDS = ("blockquote", "aside")
# `html.unescape` fails on thousands of digits. Eight are beyond Unicode already.
_LONG_REFERENCE = re.compile(r"&#0*([0-9]{1,8})[0-9]*")


def html_text(markup: str) -> str:
    """
    >>> html_text("<blockquote><p>Theirs</p></blockquote><p>Tea &amp; toast</p>")
    'Tea & toast'
    """
    start, *pieces = _TAG.split(markup)
    own, depth = [start], 0
    for closes, tag, text in zip(pieces[::3], map(str.lower, pieces[1::3]), pieces[2::3], strict=True):
        if tag in _OTHERS_WORDS:
            depth = max(0, depth + (-1 if closes else 1))
        if not depth:
            breaks = tag == "br" or tag in _OTHERS_WORDS or (closes and tag in _ENDS_LINE)
            own.append(f"\n{text}" if breaks else text)
    return html.unescape(_LONG_REFERENCE.sub(r"&#\1", "".join(own))).strip()


def unescaped(text: str) -> str:
    """Undoes the only three escapes that Reddit, Slack and X make."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def without_quotes(text: str, quote: re.Pattern[str]) -> str:
    return quote.sub("", text).strip() if ">" in text else text


# A spoiler begins with ">!", and a face with ">_", ">." or ">:".
MARKDOWN_QUOTE = re.compile(r"^ {0,3}>(?![!_.:<]\S).*\n?", re.MULTILINE)
# In a chat a space must follow, and three marks quote all the rest.
CHAT_QUOTE = re.compile(r"^>>> (?s:.*)|^> .*\n?", re.MULTILINE)
