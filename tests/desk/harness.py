"""A desk in this process, and clients of it."""

import re
import threading
from contextlib import contextmanager

from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient

from monitor.collectors.listening import answer, bind, url_of
from monitor.desk import accounts, passwords
from monitor.desk.app import create_app
from monitor.service.settings import Settings
from monitor.service.threads import in_thread

PASSWORD = "correct horse battery"

# The real costs would take most of these tests' time.
REAL_HASHER, passwords.hasher = passwords.hasher, PasswordHasher.from_parameters(profiles.CHEAPEST)


def desk_app(store, **settings):
    return create_app(store, Settings(**settings))


def stranger(app, address="192.0.2.1", **options):
    return TestClient(app, client=(address, 50_000), **{"follow_redirects": False} | options)


def csrf_token(page):
    return re.search(r'name="csrf_token" value="([^"]+)"', page.text)[1]


def log_in(client, name, password=PASSWORD, **fields):
    form = {"name": name, "password": password, "csrf_token": csrf_token(client.get("/login"))}
    return client.post("/login", data=form | fields, follow_redirects=False)


def logged_in(app, name, admin=False):
    """A new reviewer's browser, which follows redirects and sends the CSRF token with each request."""
    accounts.add_reviewer(app.state.desk.store, name, PASSWORD, admin)
    client = stranger(app, follow_redirects=True)
    assert log_in(client, name).status_code == 303
    # Any page has the form that logs out.
    client.headers["X-CSRF-Token"] = csrf_token(client.get("/no-such-page"))
    return client


def with_token(app, name="tool", admin=False):
    token = accounts.add_token(app.state.desk.store, name, admin)
    return stranger(app, headers={"Authorization": f"Bearer {token}"})


@contextmanager
def running(app):
    """Serves on a free port, and gives the URL with no closing slash."""
    stop = threading.Event()
    with bind("127.0.0.1", 0) as listener:
        url = url_of(listener).rstrip("/")
        serving = in_thread(lambda: answer(app, listener, stop), "desk")
        try:
            yield url
        finally:
            stop.set()
            serving.result()
