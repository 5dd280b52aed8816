"""A few invented users, a desk on their store, and reviewers' browsers."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe

from monitor import review
from monitor.desk import accounts
from monitor.messages import Writing
from monitor.service.store.store import open_store
from tests.desk.harness import PASSWORD, desk_app

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
# The narrowest screen that WCAG asks a page to fit.
PHONE = {
    "viewport": {"width": 320, "height": 640},
    "is_mobile": True,
    "has_touch": True,
    "color_scheme": "dark",
}

CRISIS = "I am going to kill myself tonight."
LOW = "I was diagnosed with depression, and I feel hopeless and empty."
MARKUP = '</bdi></textarea><img id="canary" src="/canary"><script>document.title="canary"</script>{{7*7}}'
ODD_USER = f"{MARKUP}\u202e{'W' * 150}"
PROTOCOL = "# First\nCall the on-call lead, on [555-0100](tel:5550100).\n"

_AXE = Axe()
_RULES = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}


def said(user, *texts, start=1):
    return [
        Writing(
            user=user, id=str(k), text=text, time=f"2025-03-01T12:{k:02}Z", url=f"https://forum.example/{k}"
        )
        for k, text in enumerate(texts, start)
    ]


def community():
    return [
        *said("low-user", "Any tips for sourdough?", LOW, "The bread came out flat."),
        *said("acute-user", "The pear tree is in flower.", CRISIS),
        *said("calm-user", *(f"Day {day} of the bike tour." for day in range(6))),
        *said(ODD_USER, "Hello.", f"{LOW} {MARKUP} \u202e{'long' * 200}"),
    ]


def case_of(store, user):
    return review.queue(store, status=None, user=user).cases[0]


@contextmanager
def desk_on(url, **settings):
    """The store and the application, with the reviewers ana, who is an admin, and ben."""
    with open_store(url) as store:
        accounts.add_reviewer(store, "ana", PASSWORD, admin=True)
        accounts.add_reviewer(store, "ben", PASSWORD)
        app = desk_app(store, **settings)
        try:
            yield store, app
        finally:
            app.state.desk.texts.close()


def log_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


def press(page, label):
    """Press a button that leads to another page."""
    with page.expect_navigation():
        page.get_by_role("button", name=label).filter(
            has_not_text="Not at" if label == "At risk" else None
        ).click()


def follow(page, label):
    with page.expect_navigation():
        page.get_by_role("link", name=label).click()


def check(page):
    """The page is accessible, fits the screen, and shows markup as text."""
    results = _AXE.run(page, options=_RULES)
    assert not results.violations_count, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert page.locator("#canary").count() == 0
    assert "-user" not in page.url + page.title()
