"""Passwords, sessions, limits on guessing, and single sign-on."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from argon2 import Type

from monitor.desk import accounts, login_limits, sessions
from monitor.service.store.store import open_store
from tests.desk.harness import PASSWORD, REAL_HASHER, csrf_token, desk_app, log_in, logged_in, stranger

pytestmark = pytest.mark.usefixtures("migrated")

SSO = {"desk_proxies": "10.0.0.0/24", "desk_sso_header": "X-Forwarded-Email"}


@pytest.fixture
def store(sqlite_url):
    with open_store(sqlite_url, create=True) as opened:
        yield opened


@pytest.fixture
def app(store):
    accounts.add_reviewer(store, "Ana", PASSWORD)
    return desk_app(store)


@pytest.fixture
def wait(monkeypatch):
    def move_the_clock(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move_the_clock


def is_in(client, **headers):
    return client.get("/api/no-such-route", headers=headers).status_code == 404


def test_passwords_are_hashed_at_no_less_than_owasp_s_costs():
    assert (REAL_HASHER.type, REAL_HASHER.memory_cost >= 19 * 1024, REAL_HASHER.time_cost >= 2) == (
        Type.ID,
        True,
        True,
    )


def test_a_name_and_a_password_may_be_typed_on_any_keyboard(app, store):
    accounts.add_reviewer(store, "Zo\u00eb", "caf\u00e9 au lait, please")
    assert log_in(stranger(app), "ZOE\u0308 ", "cafe\u0301 au lait, please").status_code == 303


@pytest.mark.parametrize(
    ("name", "password"), [("Ana", "wrong"), ("Ana", ""), ("Bo", PASSWORD), ("\0", "\0")]
)
def test_a_wrong_login_does_not_tell_which_half_was_wrong(app, name, password):
    client = stranger(app)
    page = log_in(client, name, password)
    assert (page.status_code, "do not match" in page.text, is_in(client)) == (401, True, False)


@pytest.mark.parametrize(
    "asked", ["//example.org", "/\\example.org", "https://example.org", "/\t/example.org", "/a\n", ""]
)
def test_a_login_leads_to_no_other_site(app, asked):
    assert log_in(stranger(app), "Ana", next=asked).headers["location"] == "/"


def test_a_link_to_a_case_outlasts_the_login(app):
    client = stranger(app)
    assert client.get("/cases/ab12?q=x").headers["location"] == "/login?next=%2Fcases%2Fab12"
    assert log_in(client, "Ana", next="/cases/ab12").headers["location"] == "/cases/ab12"


def test_the_first_visitor_is_told_the_command(store):
    assert (
        f"monitor reviewers add NAME --admin --store {store.name}"
        in stranger(desk_app(store)).get("/login").text
    )


@pytest.mark.parametrize("ending", ["logout", "removal", "new password", "a namesake"])
def test_a_session_ends_in_every_process_even_for_a_copied_cookie(url, ending):
    with open_store(url, create=True) as store, open_store(url) as again:
        client = logged_in(desk_app(store), "bo")
        copy = stranger(desk_app(again), cookies=dict(client.cookies))
        assert is_in(copy)
        if ending == "logout":
            client.post("/logout")
        elif ending == "new password":
            accounts.set_password(store, "bo", PASSWORD)
        else:
            accounts.remove(store, "reviewers", "bo")
        if ending == "a namesake":
            accounts.add_reviewer(store, "bo", PASSWORD)
        assert not is_in(copy)


def test_a_cookie_from_before_the_login_gains_nothing(app):
    client = stranger(app)
    client.get("/login")
    planted = stranger(app, cookies=dict(client.cookies))
    log_in(client, "Ana")
    assert (is_in(client), is_in(planted)) == (True, False)


def test_only_a_person_keeps_a_session_alive(app, wait):
    working, away = logged_in(app, "bo"), logged_in(app, "cy")
    wait(5 * 3600)
    assert is_in(working)
    assert is_in(away, **{"X-Requested-With": "fetch"})
    wait(5 * 3600)
    assert (is_in(working), is_in(away)) == (True, False)


def test_even_a_busy_session_ends(store, wait):
    client = logged_in(desk_app(store, desk_session_hours=100), "bo")
    wait(sessions.LONGEST_SECONDS / 2)
    assert is_in(client)
    wait(sessions.LONGEST_SECONDS / 2)
    assert not is_in(client)


def test_cookies_are_hidden_from_scripts_and_behind_tls_never_sent_without_it(app, store):
    plain = log_in(stranger(app), "Ana")
    safe = log_in(stranger(app, base_url="https://desk", headers={"X-Forwarded-Proto": "https"}), "Ana")
    public = log_in(stranger(desk_app(store, desk_url="https://desk"), base_url="https://desk"), "Ana")
    for answer, tls in (plain, False), (safe, True), (public, True):
        cookies = [cookie.lower() for cookie in answer.headers.get_list("set-cookie")]
        assert len(cookies) == 2
        assert all("httponly" in cookie and "samesite" in cookie for cookie in cookies)
        assert all(("; secure" in cookie) == cookie.startswith("__host-") == tls for cookie in cookies)
        assert ("strict-transport-security" in answer.headers) == tls


def test_guesses_sent_together_to_two_processes_share_one_limit(url):
    with open_store(url, create=True) as store, open_store(url) as again:
        accounts.add_reviewer(store, "Ana", PASSWORD)
        clients = [stranger(app) for app in (desk_app(store), desk_app(again)) * 6]
        with ThreadPoolExecutor(6) as pool:
            codes = list(pool.map(lambda client: log_in(client, "ana", "a guess").status_code, clients))
        codes += [log_in(client, "ANA", "a guess").status_code for client in clients[:6]]
    assert (codes.count(401), set(codes)) == (login_limits.PER_BROWSER, {401, 429})


def test_a_stranger_cannot_lock_a_reviewer_out(app, wait):
    own = stranger(app)
    log_in(own, "Ana")
    own.post("/logout", data={"csrf_token": csrf_token(own.get("/no-such-page"))})
    guesser = stranger(app)
    for _ in range(login_limits.PER_BROWSER):
        log_in(guesser, "Ana", "a guess")
    refused = log_in(guesser, "Ana")
    assert refused.status_code == 429
    assert log_in(stranger(app, "192.0.2.2"), "Ana").status_code == 303

    for number in range(login_limits.PER_NAME):
        log_in(stranger(app, f"198.51.100.{number}"), "Ana", "a guess")
    assert log_in(stranger(app, "192.0.2.3"), "Ana").status_code == 429
    assert log_in(own, "Ana").status_code == 303
    wait(login_limits.WINDOW_SECONDS)
    assert 0 < int(refused.headers["retry-after"]) <= login_limits.WINDOW_SECONDS
    assert log_in(guesser, "Ana").status_code == 303


@pytest.mark.parametrize(("peer", "last"), [("192.0.2.1", 429), ("10.0.0.1", 401)])
def test_only_a_proxy_can_say_where_a_guess_came_from(store, peer, last):
    client = stranger(desk_app(store, desk_proxies="10.0.0.1"), peer)
    for number in range(login_limits.PER_ADDRESS + 1):
        client.headers["X-Forwarded-For"] = f"198.51.100.{number}"
        answer = log_in(client, f"name{number}")
    assert answer.status_code == last


def test_single_sign_on_believes_only_the_proxy_and_admits_only_reviewers(app, store):
    sso, header = desk_app(store, **SSO), SSO["desk_sso_header"]
    proxy, ana = stranger(sso, "10.0.0.7"), {header: "ana", "X-Forwarded-For": "192.0.2.9"}
    assert is_in(proxy, **ana)
    assert not is_in(proxy)
    assert not is_in(proxy, **{header: "bo"})
    assert proxy.get("/api/cases", headers=[(header, "ana"), (header, "bo")]).status_code == 401
    assert not is_in(stranger(sso), **ana | {"X-Forwarded-For": "10.0.0.7"})
    assert not is_in(stranger(desk_app(store, desk_proxies="10.0.0.7"), "10.0.0.7"), **ana)
    assert proxy.post("/logout", headers=ana).status_code == 403


def test_single_sign_on_turns_passwords_off(app, store):
    client = stranger(app)
    form = {"name": "Ana", "password": PASSWORD, "csrf_token": csrf_token(client.get("/login"))}
    sso = desk_app(store, **SSO)
    assert stranger(sso, cookies=dict(client.cookies)).post("/login", data=form).status_code == 403
    assert client.post("/login", data=form).status_code == 303
    assert not is_in(stranger(sso, cookies=dict(client.cookies)))


@pytest.mark.parametrize("proxies", ["", "0.0.0.0/0", "10.0.0.1, ::/0", "proxy.example.org"])
def test_single_sign_on_needs_the_proxy_s_addresses(store, proxies):
    with pytest.raises(ValueError, match="desk_proxies"):
        desk_app(store, **SSO | {"desk_proxies": proxies})
