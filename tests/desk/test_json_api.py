"""The JSON API, on a store that the service has filled."""

import json
import re

import pytest

from monitor.desk import accounts
from monitor.desk.api import openapi
from monitor.service.store.store import open_store
from tests.desk.harness import PASSWORD, desk_app, with_token
from tests.service.harness import serve_input

pytestmark = pytest.mark.usefixtures("migrated")

ACUTE = {"user": "<b>zoë</b>/1", "text": "I am going to kill myself tonight."}


@pytest.fixture
def app(trained, invented_test, url, tmp_path):
    feed, users = tmp_path / "feed.jsonl", set(list(invented_test.histories())[:40])
    lines = [own.model_dump_json() for own in invented_test.writings if own.user in users]
    feed.write_text("".join(f"{line}\n" for line in [*lines, json.dumps(ACUTE)]))
    serve_input(trained, feed, url, audit_share=0.3)
    with open_store(url) as store:
        yield desk_app(store)


def got(answer):
    assert answer.status_code == 200, answer.text
    return answer.json()


def every_page(client, path):
    answer = client.get(path)
    return got(answer) + (every_page(client, answer.links["next"]["url"]) if answer.links else [])


def test_open_cases_come_most_urgent_first_and_in_pages(app, url, call_monitor):
    tool = with_token(app)
    first, *others = cases = got(tool.get("/api/cases"))
    alerts = call_monitor("alerts", "--json", "--store", url).stdout.splitlines()
    assert {case["user"] for case in cases} == {json.loads(line)["user"] for line in alerts}
    assert (first["user"], first["acute"]) == (ACUTE["user"], True)
    assert len(others) > 2
    assert others == sorted(others, key=lambda case: (case["acute"], case["risk"]), reverse=True)
    assert every_page(tool, "/api/cases?limit=2") == cases
    assert got(tool.post("/api/cases/search", json={"user": ACUTE["user"]})) == [first]
    assert first["concern"] in got(tool.get("/api/concerns"))
    assert got(tool.get("/api/cases", params={"concern": first["concern"]})) == [first]


def test_a_case_goes_from_claim_to_verdict(app):
    accounts.add_reviewer(app.state.desk.store, "ana", PASSWORD)
    tool, other = with_token(app), with_token(app, "other")
    case = f"/api/cases/{got(tool.get('/api/cases'))[0]['id']}"
    assert got(tool.post(f"{case}/claim"))["claimant"] == "token:tool"
    assert other.post(f"{case}/claim").status_code == 409
    assert got(other.post(f"{case}/claim", json={"take_over": True}))["claimant"] == "token:other"
    assert got(other.post(f"{case}/release"))["claimant"] is None
    got(tool.post(f"{case}/notes", json={"note": "Asked a colleague."}))
    (writing,) = got(tool.get(f"{case}/writings"))["latest"]
    assert "".join(part["text"] for part in writing["text"]) == ACUTE["text"]
    assert [point["k"] for point in got(tool.get(f"{case}/risk"))] == [1]

    old = got(tool.get(case))["revision"]
    assert got(tool.post(f"{case}/keep-watching", json={"revision": old}))["status"] == "watching"
    assert other.post(f"{case}/verdict", json={"verdict": "no-risk", "revision": old}).status_code == 409
    verdict = {"verdict": "risk", "revision": got(tool.get(case))["revision"], "note": "Real."}
    got(tool.post(f"{case}/verdict", json=verdict))
    (to,) = got(tool.get("/api/reviewers"))
    assert got(tool.post(f"{case}/hand-over", json={"to": to}))["claimant"] == "ana"
    read = got(tool.get(case))
    assert [own["note"] for own in read["history"] if own["note"]] == ["Asked a colleague.", "Real."]
    assert {own["route"] for own in read["history"]} == {"api"}
    assert [own["id"] for own in got(tool.get("/api/cases?status=watching"))] == [read["id"]]
    assert got(tool.get("/api/overview"))["confirmed"] == 1


def test_an_audit_shows_no_risk_and_takes_a_verdict(app):
    tool = with_token(app)
    first, *others = got(tool.get("/api/audits"))
    audit = f"/api/audits/{first['id']}"
    read, writings = got(tool.get(audit)), got(tool.get(f"{audit}/writings"))
    assert ("risk" in read, writings["cited"], writings["terms"]) == (False, [], [])
    assert writings["latest"][0]["text"]
    got(tool.post(f"{audit}/verdict", json={"verdict": "no-risk", "revision": read["revision"]}))
    assert got(tool.get("/api/audits")) == others


def test_each_way_to_see_a_user_is_logged(app):
    admin = with_token(app, "admin", admin=True)
    ids = {
        "case_id": got(admin.get("/api/cases"))[0]["id"],
        "audit_id": got(admin.get("/api/audits"))[0]["id"],
    }
    paths = [path for path, methods in openapi()["paths"].items() if "{" in path and "get" in methods]
    for number, path in enumerate(paths):
        got(with_token(app, str(number)).get(path.format(**ids)))
    *looks, listed = every_page(admin, "/api/admin/looks?limit=2")
    assert (listed["deed"], listed["reviewer"], listed["user"]) == ("listed", "token:admin", None)
    assert [look["reviewer"] for look in reversed(looks)] == [f"token:{own}" for own in range(len(paths))]
    at_one = got(admin.post("/api/admin/looks/search", json={"user": ACUTE["user"]}))
    assert at_one == [look for look in looks if look["case"] == ids["case_id"]] != []


def test_lists_and_searches_are_logged_once_an_hour(app, monkeypatch):
    admin = with_token(app, "admin", admin=True)

    def poll():
        for path in "/api/cases", "/api/audits":
            got(admin.get(path))
        for user in ACUTE["user"], "no one":
            got(admin.post("/api/cases/search", json={"user": user}))
        return [(look["deed"], look["user"]) for look in got(admin.get("/api/admin/looks"))]

    logged = [("searched", None), ("searched", ACUTE["user"]), ("listed", None)]
    assert poll() == poll() == logged
    monkeypatch.setattr("monitor.review.look_log.LISTING_SECONDS", 0)
    monkeypatch.setattr("monitor.review.look_log.retention_days", lambda store: 0)
    assert poll() == [*logged[:2], logged[1]]
    [case] = got(admin.post("/api/cases/search", json={"user": ACUTE["user"]}))
    assert case["unseen"] and got(admin.get(f"/api/cases/{case['id']}"))["history"] == []


def test_bad_input_gets_a_sentence_and_never_a_fault(app):
    tool = with_token(app, admin=True)
    case_id = got(tool.get("/api/cases"))[0]["id"]
    for query in ("user=zoe", "limit=0", "status=opened", "after=%00", "after=1_nan_x"):
        answer = tool.get(f"/api/cases?{query}")
        assert (answer.status_code, query.partition("=")[0] in answer.json()["detail"]) == (422, True)
    assert [tool.get(f"/api/cases/{own}").status_code for own in ("x", "%00", "0" * len(case_id))] == [
        404
    ] * 3
    assert got(tool.get("/api/cases?reviewer=%00&concern=%ff")) == []
    assert got(tool.get(f"/api/admin/looks?before={10**30}&case=%00")) == []
    unlabelled = tool.post(
        "/api/cases/search", content='{"user": "a"}', headers={"Content-Type": "text/plain"}
    )
    assert (unlabelled.status_code, "application/json" in unlabelled.text) == (422, True)

    schemas = openapi()["components"]["schemas"]
    for path, methods in openapi()["paths"].items():
        if named := re.search(r"schemas/(\w+)", str(methods.get("post", {}).get("requestBody"))):
            fields = schemas[named[1]]["properties"]
            odd = [dict.fromkeys(fields, own) for own in ("\0", "\ud800", " ", "x" * 5000, None)]
            odd += [own | {"verdict": "risk"} for own in odd if "verdict" in fields] + [{"\ud800": 1}]
            for body in [*map(json.dumps, odd), "{", "[" * 100_000, b"\xff"]:
                address = path.format(case_id=case_id, audit_id=case_id)
                answer = tool.post(address, content=body, headers={"Content-Type": "application/json"})
                assert answer.status_code in (200, 400, 404, 409, 422), (path, body[:60])


def test_the_page_shows_every_route_of_the_document_and_loads_nothing_from_elsewhere(sqlite_url):
    with open_store(sqlite_url, create=True) as store:
        tool = with_token(desk_app(store))
        document, page = got(tool.get("/api/openapi.json")), tool.get("/api/docs").text
    assert document["security"] == [{name: []} for name in document["components"]["securitySchemes"]]
    for path, methods in document["paths"].items():
        assert all(
            f"{method.upper()} {path}<" in page and methods[method]["description"] for method in methods
        )
    assert all(re.match("#|/[^/]|/$", link) for link in re.findall(r'(?:href|src)="(.*?)"', page))
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))
