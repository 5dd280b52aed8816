"""The pages over HTTP, with no browser."""

import re
import threading
from types import SimpleNamespace

import httpx
import pytest
from lxml import html
from sqlalchemy import update

from monitor import review
from monitor.desk import charts
from monitor.desk.demo import run
from monitor.desk.protocol import protocol_html
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.review.shown import RiskPoint
from monitor.service.outage import OutageError
from monitor.service.settings_loader import load_settings
from monitor.service.store.schema import identity
from monitor.service.store.store import open_store
from monitor.service.threads import in_thread
from tests.desk.harness import log_in, stranger
from tests.desk.scene import CRISIS, LOW, case_of, community, desk_on, said
from tests.rig.service_process import wait_until
from tests.service.harness import lines, serve_input

pytestmark = pytest.mark.usefixtures("migrated")


@pytest.fixture(scope="module")
def starter():
    return ModelFile.starter()


@pytest.fixture
def desk(starter, sqlite_url, tmp_path):
    path = tmp_path / "writings.jsonl"

    def send(writings):
        with path.open("ab") as file:
            file.write(lines(writings))
        serve_input(starter, path, sqlite_url, audit_share=1)

    send(community())
    with desk_on(sqlite_url) as (store, app):
        ana, ben = (stranger(app, follow_redirects=True) for _ in range(2))
        log_in(ana, "ana")
        log_in(ben, "ben")
        low = f"/cases/{case_of(store, 'low-user').id}"
        yield SimpleNamespace(store=store, send=send, path=path, ana=ana, ben=ben, low=low)


def text(page, place="main"):
    return " ".join(" ".join(each.text_content() for each in html.fromstring(page.text).iter(place)).split())


def users(page):
    return html.fromstring(page.text).xpath("//tbody//th//bdi/text()")


def submit(client, page, action, form="@id='decide'", **typed):
    [found] = html.fromstring(page.text).xpath(f"//form[{form}]")
    return client.post(found.action, data=dict(found.form_values()) | {"action": action} | typed)


def test_the_queue_is_filtered_and_paged(desk):
    submit(desk.ben, desk.ben.get(desk.low), "claim")
    assert users(desk.ana.get("/?concern=suicide")) == ["acute-user"]
    assert users(desk.ana.get("/?reviewer=ben")) == ["low-user"]
    [unclaimed] = html.fromstring(desk.ana.get("/").text).xpath("//option[.='Unclaimed']/@value")
    assert len(set(users(desk.ana.get("/", params={"reviewer": unclaimed}))) - {"low-user"}) == 2
    assert "No case matches" in text(desk.ana.get("/?reviewer=ana"))

    desk.send([writing for number in range(60) for writing in said(f"user-{number}", LOW)])
    first = desk.ana.get("/?concern=depression")
    [address] = html.fromstring(first.text).xpath("//a[.='Next page']/@href")
    assert "user-" not in address
    assert len(set(users(first) + users(desk.ana.get(address)))) == 62


def test_a_decision_leads_back_to_the_filtered_queue(desk):
    desk.ana.get("/?concern=depression")
    back = submit(desk.ana, desk.ana.get(desk.low), "watch")
    assert back.url.query == b"concern=depression" and "Marked as handled" in text(back)
    assert "Marked as handled" not in text(desk.ana.get("/"))


def test_the_queue_says_when_the_feed_is_not_being_read(desk):
    assert "may be missing" not in text(desk.ana.get("/"))
    with desk.store.writing() as transaction:
        transaction.execute(update(identity).values(watched_at=identity.c.watched_at - 7200))
    assert "2 hours ago, so newer cases may be missing" in text(desk.ana.get("/"))


def test_an_old_writing_that_was_just_read_is_not_called_just_written(desk):
    shown = text(desk.ana.get(desk.low))
    assert "latest writing read under 1 min ago" in shown and "last wrote" not in shown


def test_a_reviewer_who_lost_the_race_is_told_who_won_and_keeps_their_note(desk):
    page = desk.ana.get(desk.low)
    assert "ana also opened this" in text(desk.ben.get(desk.low))
    submit(desk.ben, desk.ben.get(desk.low), "claim")
    refused = submit(desk.ana, page, "no-risk", note="Seems fine.")
    assert (refused.status_code, text(refused, "textarea")) == (409, "Seems fine.")
    assert "ben is working on this case" in text(refused)
    taken = submit(desk.ana, refused, "take-over")
    assert "took the case over from ben" in text(taken)
    assert text(taken, "textarea") == "Seems fine."
    assert "No one has this case" in text(submit(desk.ana, taken, "release"))


@pytest.mark.parametrize("action", ["note", "claim", "refresh"])
def test_what_came_meanwhile_is_pointed_out_before_it_can_be_decided_on(desk, action):
    page = desk.ana.get(desk.low)
    desk.send(said("low-user", CRISIS, start=4))
    shown = text(submit(desk.ana, page, action, note="Reading."))
    assert re.search(r"While you had this open: \d new alerts?\. The case is acute\. 1 new writing\.", shown)


def test_a_note_outlives_a_refusal_an_outage_and_the_end_of_a_session(desk, monkeypatch):
    page = desk.ana.get(desk.low)
    refused = submit(desk.ana, page, "hand-over", note="Yours.")
    assert (refused.status_code, text(refused, "textarea")) == (422, "Yours.")

    def away(*_):
        raise OutageError("store", "The store is away.")

    with monkeypatch.context() as patch:
        patch.setattr(desk.store, "reading", away)
        failed = submit(desk.ana, page, "risk", note="Called them.")
    assert (failed.status_code, text(failed, "textarea")) == (503, "Called them.")

    desk.ana.cookies.clear()
    failed = submit(desk.ana, page, "risk", note="Called them.")
    assert (failed.status_code, text(failed, "textarea")) == (401, "Called them.")
    desk.ana.headers["Sec-Fetch-Site"] = "cross-site"
    assert "Planted" not in submit(desk.ana, page, "risk", note="Planted.").text


def test_a_note_outlives_an_audited_users_first_alert(desk):
    [address] = html.fromstring(desk.ben.get("/audit").text).xpath("//tbody//a/@href")
    page = desk.ben.get(address)
    desk.send(said("calm-user", CRISIS, start=7))
    refused = submit(desk.ben, page, "no-risk", note="Only cycling.")
    assert (refused.status_code, text(refused, "textarea")) == (409, "Only cycling.")


def test_an_open_page_hears_of_anothers_claim_without_a_look(desk):
    [address] = html.fromstring(desk.ana.get(desk.low).text).xpath("//@data-news")
    assert desk.ana.get(address).json() == {"sentence": "", "urgent": False}
    submit(desk.ben, desk.ben.get(desk.low), "claim")
    assert desk.ana.get(address).json()["sentence"] == "ben now has this case."
    assert len(review.looks(desk.store, reviewer="ana")) == 1


def test_a_verdict_is_corrected_and_a_later_case_shows_the_earlier_one(desk):
    submit(desk.ana, desk.ana.get(desk.low), "risk", note="First thought.")
    page = desk.ben.get(desk.low)
    assert "Correct the verdict" in text(page)
    submit(desk.ben, page, "no-risk", note="A song lyric.")
    desk.send(said("low-user", CRISIS, start=4))

    later = text(desk.ana.get(f"/cases/{case_of(desk.store, 'low-user').id}"))
    assert all(part in later for part in ("Closed: not at risk", "First thought.", "A song lyric."))
    assert "Give your verdict there" in text(desk.ana.get(desk.low))


def test_a_long_case_folds_its_earlier_alerts_away(desk):
    desk.send(said("low-user", *[CRISIS] * 25, start=4))
    alerts = html.fromstring(desk.ana.get(desk.low).text).xpath("//ol[contains(@class, 'alerts')]")
    assert [len(part) for part in alerts] == [4, case_of(desk.store, "low-user").alert_count - 4]
    assert alerts[1].getparent().tag == "details"


def test_deleted_and_lost_text_is_explained(desk):
    desk.send([Writing(user="low-user", id="3", action="delete")])
    shown = text(desk.ana.get(desk.low))
    assert "deleted" in shown and "came out flat" not in shown and LOW in shown
    desk.path.unlink()
    page = html.fromstring(desk.ana.get(desk.low).text)
    assert not page.xpath("//blockquote")
    assert page.xpath("//*[@id='writing-2']//*[@class='missing']/text()")
    assert page.xpath("//*[@id='writing-2']//a/@href") == ["https://forum.example/2"]


def test_an_audit_shows_no_risk_and_is_logged(desk):
    [address] = html.fromstring(desk.ben.get("/audit").text).xpath("//tbody//a/@href")
    page = desk.ben.get(address)
    assert "Day 5 of the bike tour." in text(page)
    assert not re.search(r"score|0\.\d\d", text(page)) and "<mark" not in page.text
    desk.ana.get(desk.low)

    log = desk.ana.get("/admin/looks")
    found = text(submit(desk.ana, log, "", "@action='/admin/looks'", user="calm-user"), "tbody")
    assert "ben saw calm-user" in found and "low-user" not in found
    assert "low-user" in text(log, "tbody")


def test_each_chart_has_a_table_and_the_overview_draws_the_capacity(desk, monkeypatch):
    assert re.search(r"Writing ?Risk score ?Threshold 1 ?\S+0\.50", text(desk.ana.get(desk.low), "table"))
    figures = review.overview(desk.store).model_copy(update={"capacity": 8})
    monkeypatch.setattr(review, "overview", lambda _: figures)
    page = html.fromstring(desk.ana.get("/overview").text)
    assert page.xpath("//line[@class='limit-line']/@y1") == ["0.0%"]
    assert sum(map(int, page.xpath("//details//tbody/tr/td[1]/text()"))) == 3


def test_the_risk_chart_places_its_points():
    points = [RiskPoint(k=k, risk=risk, threshold=0.5) for k, risk in [(1, 0), (2, 0.9), (5, 0.25)]]
    chart = charts.risk_chart(points, [SimpleNamespace(k=2, risk=0.9, reason="threshold")])
    assert chart.risk_line == "0.0,100.0 25.0,10.0 100.0,75.0"
    assert chart.markers == [(25, 10, "threshold")]
    assert "highest at writing 2, with 0.90" in chart.summary
    assert charts.risk_chart(points[:1], []) is None


def test_the_protocol_is_markdown_with_no_markup_of_its_own(tmp_path):
    path = tmp_path / "protocol.md"
    path.write_bytes(
        "\ufeff# Zuerst\r\nLeitung: 1\r\nNotruf: 2 <script>x</script> [a](javascript:x)".encode()
    )
    shown = protocol_html(path)
    assert "<h2>Zuerst</h2>" in shown and "Leitung: 1<br" in shown
    assert "<script" not in shown and "<a" not in shown
    path.write_text("\n")
    assert "emergency number" in protocol_html(path)
    path.write_text("Notruf", "utf-16")
    with pytest.raises(MonitorError, match="Save it as UTF-8"):
        load_settings({"desk_protocol": path})
    assert "could not be read" in protocol_html(path)


def test_the_demo_prints_a_login_to_a_live_desk_with_a_past(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(run, "SECONDS_BETWEEN_WRITINGS", 0.02)
    stop, printed = threading.Event(), []
    demo = in_thread(lambda: run.run_demo(tmp_path, 0, 0, stop), "demo")
    try:
        wait_until(
            lambda: printed.append(capsys.readouterr().out) or demo.done() or "Ctrl-C" in "".join(printed)
        )
        url, name, password = re.findall(r"^[\w ]+:  +(\S+)$", "".join(printed), re.MULTILINE)
        with httpx.Client(base_url=url, timeout=60) as client, open_store(tmp_path / "monitor.db") as store:
            assert log_in(client, name, password).status_code == 303
            assert all(part in text(client.get("/"), "tbody") for part in ("Acute", "Over threshold", "noor"))
            overview = review.overview(store)
            assert sum(bool(day.confirmed) for day in overview.days) > 10
            assert overview.rejected and overview.median_seconds_to_look > 60
            wait_until(lambda: review.overview(store).open > overview.open)
    finally:
        stop.set()
        demo.result()
