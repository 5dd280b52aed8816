"""Reviewers at the desk, in Chromium."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from monitor import review
from monitor.desk import accounts
from monitor.model_file import ModelFile
from tests.desk.harness import running
from tests.desk.scene import (
    CRISIS,
    DESKTOP,
    LOW,
    MARKUP,
    PHONE,
    PROTOCOL,
    case_of,
    check,
    community,
    desk_on,
    follow,
    log_in,
    press,
    said,
)
from tests.service.harness import lines, serving

pytestmark = pytest.mark.servers
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def starter():
    return ModelFile.starter()


@pytest.fixture
def desk(request, starter, browser, sqlite_url, tmp_path):
    """A running service and desk. The feed is a file, unless the test asks for Kafka."""
    (tmp_path / "protocol.md").write_text(PROTOCOL)
    if getattr(request, "param", "file") == "kafka":
        feed = request.getfixturevalue("feed")
        source, write = feed.settings, feed.send
    else:
        path = tmp_path / "writings.jsonl"
        path.touch()
        source = {"input": str(path), "follow": True}

        def write(writings):
            with path.open("ab") as file:
                file.write(lines(writings))

    sent, complaints = [], []
    with ExitStack() as stack:
        service = stack.enter_context(serving(starter, store=sqlite_url, audit_share=1, **source))
        store, app = stack.enter_context(
            desk_on(sqlite_url, desk_protocol=tmp_path / "protocol.md", **source)
        )
        url = stack.enter_context(running(app))

        def send(writings):
            write(writings)
            sent.extend(writings)
            service.wait_for("writings_total", len(sent))

        def visit(name=None, screen=DESKTOP, **options):
            page = stack.enter_context(browser.new_context(base_url=url, **screen | options)).new_page()
            # The browser reports here whatever the content policy blocks.
            page.on("console", lambda said: "status of 4" in said.text or complaints.append(said.text))
            page.on("pageerror", lambda error: complaints.append(error))
            if options.get("java_script_enabled", True):
                page.clock.install()
            page.goto("/")
            if name:
                log_in(page, name)
            return page

        send(community())
        yield SimpleNamespace(store=store, send=send, visit=visit)
    assert complaints == []


def let_it_poll(page):
    with page.expect_response(lambda response: response.request.resource_type == "fetch"):
        page.clock.fast_forward(6000)


def users(page):
    return [name[:20] for name in page.locator("tbody th bdi").all_inner_texts()]


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("desk", ["file", "kafka"], indirect=True)
def test_two_reviewers_go_from_login_to_verdict(desk, screen):
    ana, ben = desk.visit("ana", screen), desk.visit("ben", screen)
    assert users(ana)[0] == "acute-user"
    check(ana)
    follow(ana, "acute-user")
    expect(ana.locator("#writings blockquote").first).to_have_text(CRISIS)
    expect(ana.locator("mark.acute").first).to_contain_text("kill myself")
    expect(ana.get_by_role("link", name="forum.example").first).to_have_attribute(
        "href", "https://forum.example/2"
    )
    expect(ana.get_by_text("The pear tree is in flower.")).to_be_visible()
    expect(ana.get_by_role("link", name="555-0100")).to_be_visible()
    press(ana, "Claim")
    check(ana)

    ben.reload()
    expect(ben.get_by_text("ana has it")).to_be_visible()
    follow(ben, "acute-user")
    expect(ben.get_by_text("ana is working on this case")).to_be_visible()
    assert ben.get_by_role("button", name="Not at risk").count() == 0

    ana.locator("#note").fill("My shift is ending.")
    ana.get_by_label("Hand over to").select_option("ben")
    press(ana, "Hand over")
    expect(ana.get_by_text("ben has it")).to_be_visible()

    ben.reload()
    expect(ben.get_by_text("My shift is ending.").first).to_be_visible()
    ben.locator("#note").fill("Called the lead.")
    press(ben, "At risk")
    assert "acute-user" not in users(ben)

    follow(ana, "low-user")
    press(ana, "Not at risk")
    follow(ana, "Closed")
    assert users(ana) == ["low-user"]
    decided = [case_of(desk.store, user) for user in ("acute-user", "low-user")]
    assert [(case.verdict, case.reviewer) for case in decided] == [("risk", "ben"), ("no-risk", "ana")]


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_other_page_is_accessible_and_shows_markup_as_text(desk, screen):
    page = desk.visit(screen=screen)
    log_in(page, "ana", "wrong")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    check(page)
    log_in(page, "ana")

    follow(page, "canary")
    page.locator("#note").fill(MARKUP)
    press(page, "Claim")
    expect(page.locator("#note")).to_have_value(MARKUP)
    press(page, "Save the note")
    for place in ("h1", "#writings blockquote", "#history .words"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    assert "\u202e" not in page.content()
    check(page)

    page.goto("/")
    page.get_by_label("A user's whole id").fill("low-user")
    press(page, "Find")
    assert users(page) == ["low-user"]
    check(page)

    follow(page, "Audit")
    check(page)
    follow(page, "calm-user")
    check(page)
    press(page, "Not at risk")
    expect(page.get_by_text("No one to audit")).to_be_visible()

    for path in (
        "/?status=closed",
        "/overview",
        "/admin/looks",
        "/protocol",
        "/preferences",
        "/api/docs",
        "/cases/none",
    ):
        page.goto(path)
        check(page)


def test_the_queue_refreshes_but_holds_still_under_the_pointer_and_the_focus(desk):
    page = desk.visit("ana")
    search = page.get_by_label("A user's whole id")
    search.fill("half-typed")
    page.mouse.move(0, 0)
    desk.send(said("second-user", LOW))
    let_it_poll(page)
    expect(page.get_by_role("link", name="second-user")).to_be_visible()
    expect(search).to_be_focused()
    expect(search).to_have_value("half-typed")

    row = page.get_by_role("link", name="low-user")
    row.hover()
    place = row.bounding_box()
    desk.send(said("third-user", CRISIS))
    let_it_poll(page)
    expect(page.get_by_text("1 new acute case.")).to_be_visible()
    assert row.bounding_box() == place
    assert page.title().startswith("(2 acute)")

    page.mouse.move(0, 0)
    row.focus()
    desk.send(said("fourth-user", CRISIS))
    let_it_poll(page)
    expect(page.get_by_text("2 new acute cases.")).to_be_visible()
    assert row.bounding_box() == place
    page.keyboard.press("r")
    assert set(users(page)[:3]) == {"acute-user", "third-user", "fourth-user"}
    expect(row).to_be_focused()

    accounts.set_password(desk.store, "ana", "another long password")
    let_it_poll(page)
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_an_open_case_tells_of_a_new_alert_and_a_stale_verdict_keeps_its_note(desk):
    page = desk.visit("ana")
    follow(page, "low-user")
    page.locator("#note").fill("Only a bad day.")
    desk.send(said("low-user", CRISIS, start=4))
    let_it_poll(page)
    expect(page.locator("#news")).to_contain_text("The case is acute.")
    press(page, "Not at risk")
    expect(page.get_by_role("alert").first).to_contain_text("Your note")
    expect(page.locator("#note")).to_have_value("Only a bad day.")
    expect(page.locator("#writings blockquote").first).to_have_text(CRISIS)
    assert case_of(desk.store, "low-user").status == "open"
    check(page)


def test_the_keyboard_does_it_all_until_shortcuts_are_turned_off(desk):
    page = desk.visit("ana", timezone_id="Asia/Tokyo", locale="en-GB")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    check(page)
    for key in ("Escape", "j", "j", "k"):
        page.keyboard.press(key)
    for key in ("Enter", "c"):
        with page.expect_navigation():
            page.keyboard.press(key)
    expect(page.locator("#writing-2 time")).to_have_text("1 Mar 2025, 21:02")
    page.keyboard.press("t")
    expect(page.get_by_text(CRISIS)).to_be_hidden()
    page.keyboard.type("ncalled, 1 reply")
    page.keyboard.press("Escape")
    # With a note in the box, a stray key must not leave the page unasked.
    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        page.keyboard.press("q")
    page.keyboard.press("3")
    assert case_of(desk.store, "acute-user").claimant == "ana"
    with page.expect_navigation():
        page.keyboard.press("Enter")
    case = review.open_case(desk.store, case_of(desk.store, "acute-user").id, review.Actor("ben", "desk"))
    assert (case.status, case.verdict, case.history[-1].note) == ("watching", None, "called, 1 reply")

    page.goto("/preferences")
    page.get_by_label("Use keyboard shortcuts").uncheck()
    press(page, "Save")
    page.goto("/")
    page.keyboard.press("j")
    assert page.locator("tbody :focus").count() == 0


def test_with_no_script_text_stays_hidden_until_asked_for_and_forms_work(desk):
    page = desk.visit("ben", java_script_enabled=False)
    follow(page, "Preferences")
    page.get_by_label("Hide text").check()
    press(page, "Save")
    follow(page, "Queue")
    follow(page, "acute-user")
    expect(page.get_by_text(CRISIS)).to_be_hidden()
    page.locator("#writing-2 summary").click()
    expect(page.get_by_text(CRISIS)).to_be_visible()
    expect(page.locator("#writing-2 time")).to_have_text("01 Mar 2025, 12:02 UTC")
    press(page, "At risk")
    assert case_of(desk.store, "acute-user").verdict == "risk"
