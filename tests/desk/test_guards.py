"""What stands before every route: a login, a role, a CSRF token, limits, headers and a quiet log."""

import logging
import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from monitor import desk
from monitor.desk import accounts
from monitor.desk.guards import MOST_BYTES
from monitor.service.store import schema
from monitor.service.store.store import open_store
from tests.desk.harness import PASSWORD, desk_app, logged_in, stranger, with_token

pytestmark = pytest.mark.usefixtures("migrated")


@pytest.fixture
def app(sqlite_url):
    with open_store(sqlite_url, create=True) as store:
        yield desk_app(store)


def every_route(app):
    """Each as a method and a path. The one mount is the static files."""
    routes = list(iter_route_contexts(app.routes))
    assert [route.path for route in routes if not route.methods] == ["/static"]
    found = [
        (method, re.sub(r"\{.*?\}", "1", route.path)) for route in routes for method in route.methods or ()
    ]
    assert {("GET", "/"), ("GET", "/api/docs"), ("GET", "/api/openapi.json"), ("POST", "/logout")} < set(
        found
    )
    return [(method, path) for method, path in found if path != "/login"]


def test_every_route_refuses_a_stranger(app):
    static = Path(desk.__file__).with_name("static")
    files = [("GET", f"/static/{own.name}") for own in static.iterdir() if own.suffix not in (".css", ".svg")]
    removed = with_token(app)
    accounts.remove(app.state.desk.store, "tokens", "tool")
    for client in (stranger(app, "127.0.0.1"), removed):
        client.get("/login")
        for method, path in [*every_route(app), *files, ("GET", "/docs"), ("GET", "/openapi.json")]:
            answer = client.request(method, path)
            is_page = method == "GET" and (path == "/api/docs" or not path.startswith("/api/"))
            where = answer.headers.get("location", "").partition("?")[0]
            assert (answer.status_code, where) == ((303, "/login") if is_page else (401, "")), path


def test_admin_routes_refuse_a_reviewer_and_follow_a_change_of_role(app):
    routes = [(method, path) for method, path in every_route(app) if "/admin/" in path]
    ana, tool = logged_in(app, "ana"), with_token(app)
    assert {("GET", "/admin/looks"), ("GET", "/api/admin/looks")} < set(routes)
    for method, path in routes:
        for client in (ana, tool) if path.startswith("/api/") else (ana,):
            answer = client.request(method, path)
            assert (answer.status_code, "Only an admin" in answer.text) == (403, True), path
    accounts.set_admin(app.state.desk.store, "ana", True)
    assert 403 not in {ana.request(method, path).status_code for method, path in routes}


def test_a_token_opens_only_the_api(app):
    assert with_token(app).get("/").status_code == 303


def test_every_change_needs_this_browser_s_csrf_token(app):
    ana, bo = logged_in(app, "ana"), logged_in(app, "bo")
    own, others = ana.headers.pop("X-CSRF-Token"), bo.headers["X-CSRF-Token"]
    forgeries = [{}, {"X-CSRF-Token": others}, {"X-CSRF-Token": own, "Sec-Fetch-Site": "same-site"}]
    for method, path in every_route(app):
        for headers in forgeries if method != "GET" else ():
            answer = ana.request(method, path, headers=headers)
            assert (answer.status_code, "out of date" in answer.text) == (403, True), path
    assert ana.post("/logout", data={"csrf_token": "é\0"}).status_code == 403
    assert stranger(app).post("/login", data={"name": "ana", "password": PASSWORD}).status_code == 403
    assert ana.post("/logout", data={"csrf_token": own}).url.path == "/login"


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(app):
    for body in (b"x" * (MOST_BYTES + 1), iter([b"x" * MOST_BYTES, b"x"])):
        assert stranger(app).post("/login", content=body).status_code == 413


@pytest.mark.parametrize("path", ["/", "/login", "/api/cases", "/api/docs", "/static/icon.svg", "/nothing"])
def test_no_answer_may_be_cached_framed_or_load_from_elsewhere(app, path):
    for client in (stranger(app), logged_in(app, "ana")):
        headers = client.get(path).headers
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
        policy = dict(rule.split(maxsplit=1) for rule in headers["content-security-policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'"}


def test_a_fault_puts_no_user_in_the_log_or_the_answer(app, caplog):
    @app.post("/api/broken")
    def broken(given: dict[str, str]):
        try:
            int(given["user"])
        except ValueError as error:
            raise KeyError(given["user"]) from error

    caplog.set_level(logging.DEBUG)
    tool = with_token(app)
    failed = tool.post("/api/broken", json={"user": "someone-at-risk"})
    invalid = tool.post("/api/broken", json={"user": ["someone-at-risk"]})
    assert (failed.status_code, invalid.status_code) == (500, 422)
    assert "KeyError" in caplog.text
    assert "in broken" in caplog.text
    assert "someone-at-risk" not in caplog.text + failed.text + invalid.text


def test_a_fault_of_the_store_is_told_to_the_operator_alone(app, caplog):
    tool, store = with_token(app), app.state.desk.store
    with store.writing() as transaction:
        schema.cases.drop(transaction.connection)
    answer = tool.get("/api/cases")
    assert (answer.status_code, store.name in answer.text, store.name in caplog.text) == (500, False, True)


@pytest.mark.servers
def test_the_desk_says_when_the_store_is_away_and_then_goes_on(postgres, postgres_url):
    with open_store(postgres_url, create=True) as store:
        app = desk_app(store)
        ana, tool = logged_in(app, "ana"), with_token(app)
        postgres.stop()
        try:
            answers = [ana.get("/"), tool.get("/api/cases"), stranger(app).get("/login")]
        finally:
            postgres.start()
        for answer in answers:
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
            assert "The store is not answering" in answer.text
            assert "PostgreSQL" not in answer.text
        assert ana.get("/").status_code == tool.get("/api/cases").status_code == 200
