import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from monitor.collectors.credentials import read_address, read_secret
from monitor.errors import MonitorError
from tests.rig.local_mastodon import LocalMastodon
from tests.rig.service_process import wait_until
from tests.test_readme import blocks


def test_the_readme_goes_from_a_mastodon_server_to_an_alert(call_monitor, tmp_path):
    [block] = (block for block in blocks("README.md", "sh") if block.startswith("monitor collect"))
    with LocalMastodon() as server, ExitStack() as stack:
        server.post("bo", "The tomatoes are ripe at last.")
        server.post("ann", "I was diagnosed with depression last week. I feel hopeless and worthless.")
        local = re.sub(r"https://\S+", server.address, block)
        collect, serve, alerts = (shlex.split(line, comments=True)[1:] for line in local.splitlines())
        assert server.address in collect
        assert collect.pop() == serve.pop() == "&"
        logs, processes = [tmp_path / "collect.log", tmp_path / "serve.log"], []
        for log, arguments in zip(logs, [[*collect, "--metrics-port", "0"], serve], strict=True):
            command, variables = [sys.executable, "-m", "monitor", *arguments], {"MONITOR_HTTP_PORT": "0"}
            options = {
                "cwd": tmp_path,
                "env": os.environ | variables,
                "stderr": stack.enter_context(log.open("w")),
            }
            processes.append(stack.enter_context(subprocess.Popen(command, **options)))
            stack.callback(processes[-1].kill)
        wait_until(lambda: "Metrics are at" in logs[1].read_text())
        wait_until(lambda: "ann@social.example" in call_monitor(*alerts, cwd=tmp_path).stdout)
        assert "bo@" not in call_monitor(*alerts, cwd=tmp_path).stdout
        for process in processes:
            process.terminate()
        assert [process.wait(30) for process in processes] == [0, 0]
    assert not any("ann@" in log.read_text() or "Traceback" in log.read_text() for log in logs)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("http --out feed", "needs a secret"),
        ("mastodon {}", "either --out"),
        ("mastodon {} --out feed --kafka 127.0.0.1:1", "either --out"),
        ("mastodon {} --out feed --hashtag a,b", "one hashtag"),
        ("mastodon {}?access_token=canary --out feed", "no login and no parameters"),
        ("mastodon {} --out feed --token-file none", "No such file"),
        ("bluesky --server {} --out feed", "wss://HOST"),
    ],
)
def test_a_faulty_command_is_refused_before_it_does_anything(call_monitor, tmp_path, command, message):
    with LocalMastodon() as server:
        done = call_monitor("collect", *command.format(server.address).split(), ok=False, cwd=tmp_path)
    assert message in done.stderr
    assert "canary" not in done.stderr
    assert not (server.requests or list(tmp_path.iterdir()))


@pytest.mark.parametrize(
    "given", ["http://social.example", "https://ann:pw@social.example", "@ann@social.example", ""]
)
def test_an_address_that_would_expose_a_token_is_refused(given):
    with pytest.raises(MonitorError, match="https://HOST"):
        read_address(given, "SERVER", ("https", "http"))


def test_a_secret_is_read_as_saved_and_never_shown(tmp_path):
    file = tmp_path / "token"
    file.write_bytes(b"\xef\xbb\xbf canary\r\n")
    assert read_secret("UNSET", file).get_secret_value() == "canary"
    for content in b"canary\nmore", "canary".encode("utf-16"), b"":
        file.write_bytes(content)
        with pytest.raises(MonitorError, match="secret alone") as refusal:
            read_secret("UNSET", file)
        assert "canary" not in str(refusal.value)
