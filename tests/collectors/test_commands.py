import pytest

from monitor.collectors.credentials import read_address, read_secret
from monitor.errors import MonitorError
from tests.rig.local_mastodon import LocalMastodon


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
