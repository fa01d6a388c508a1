"""Who gets in: tokens, the first line, and the address."""
import pytest

from support.wire import request

TOKEN = "correct horse battery staple"


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "token"
    path.write_text(TOKEN + "\r\n")
    path.chmod(0o600)
    return path


def assert_turned_away(wire, code, words):
    error = wire.receive()["error"]
    assert error["code"] == code and words in error["message"], error
    assert wire.is_closed_by_peer()
    return error


def test_only_the_token_opens_the_door_and_it_is_never_repeated(start_daemon, token_file):
    daemon = start_daemon("--token-file", token_file)
    opening = request("open", session="s", learner="kt", n=2)
    for first in [b"", request("auth"), request("auth", token=""), request("ping", token=TOKEN),
                  request("auth", token=TOKEN[:-1]), request("auth", token=TOKEN + "s"),
                  request("auth", b"12345", token=TOKEN), b'{"op":"auth","token":"horse\n']:
        with daemon.connect() as wire:
            wire.send(first + opening + request("auth", token=TOKEN) + opening)
            assert "horse" not in assert_turned_away(wire, "unauthorized", "token")["message"]
    with daemon.connect() as wire:
        assert wire.pipeline([request("auth", token=TOKEN), opening])[1]["created"]
    daemon.stop()
    assert "horse" not in daemon.log
    assert not any(b"horse" in path.read_bytes() for path in daemon.state_dir.iterdir())


@pytest.mark.parametrize("first, words", [
    (request("auth", token=TOKEN, sesion="s"), 'no member "sesion"'),
    (request("auth", token=TOKEN, session=""), "session must be"),
    (request("login", token=TOKEN), 'unknown op "login"'),
    (b'{"op":"auth","token":horse}\n', "not a JSON object"),
    (request("stats"), "no token"),
], ids=["member", "session", "op", "syntax", "no auth"])
def test_a_malformed_auth_is_told_its_mistake(start_daemon, token_file, first, words):
    with start_daemon("--token-file", token_file).connect() as wire:
        wire.send(first)
        assert "horse" not in assert_turned_away(wire, "unauthorized", words)["message"]


@pytest.mark.parametrize("noise", [b"{" + b" " * 4095, b"\n" * 4096], ids=["line", "blanks"])
def test_a_stranger_gets_4_kib(start_daemon, token_file, noise):
    with start_daemon("--token-file", token_file).connect() as wire:
        wire.send(noise)
        assert_turned_away(wire, "unauthorized", "4 KiB")


def test_a_stranger_gets_the_timeout_and_a_client_may_idle(start_daemon, token_file):
    daemon = start_daemon("--token-file", token_file, "--timeout", 1)
    with daemon.connect() as client, daemon.connect() as silent, daemon.connect() as slow:
        client.ask("auth", token=TOKEN)
        slow.send(b'\n{"op":"auth",')
        for stranger in (silent, slow):
            assert_turned_away(stranger, "unauthorized", "--timeout")
        client.ask("ping")


def test_strangers_are_displaced_and_clients_are_not(start_daemon, token_file):
    daemon = start_daemon("--token-file", token_file, "--max-connections", 3)
    strangers, clients = [], []
    for _ in range(2):
        strangers += [daemon.connect() for _ in range(20)]
        clients.append(daemon.connect())
        clients[-1].ask("auth", token=TOKEN)
    assert all(stranger.is_closed_by_peer() for stranger in strangers[:-1])
    assert all(client.ask("ping") for client in clients)


@pytest.mark.parametrize("preamble", [b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n",
                                      b"\x16\x03\x01\x02\x00\n", b"\r\n[]\n"])
def test_nothing_is_served_after_a_first_line_that_is_no_object(daemon, wire, preamble):
    wire.send(preamble + request("open", session="s", learner="kt", n=2))
    assert_turned_away(wire, "bad_json", "must begin with '{'")
    with daemon.connect() as other:
        assert other.ask("list")["sessions"] == []


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_an_address_beyond_loopback_needs_a_token(make_daemon, host):
    log = make_daemon("--host", host).refusal_to_start()
    assert "needs --token-file" in log and "listening" not in log


@pytest.mark.parametrize("text", ["", "horse", TOKEN + "\n" + TOKEN, "horse" * 1000])
def test_an_unfit_token_stops_the_start(make_daemon, token_file, text):
    token_file.write_text(text)
    log = make_daemon("--token-file", token_file).refusal_to_start()
    assert "must hold one line of 16 to 1024" in log and "horse" not in log
