"""Each stated limit refuses quickly and clearly, and memory stays within --max-memory."""
import resource

import numpy as np
import pytest

from support.daemon import wait_for
from support.wire import binary_request, request

MIB = 1 << 20


def assert_refused(reply, code, words):
    assert reply["error"]["code"] == code and words in reply["error"]["message"], reply


def test_a_line_is_at_most_32_mib(wire):
    line = b'{"op":"ping"'.ljust(32 * MIB - 1)
    assert wire.exchange(line + b"}\r\n")["ok"]
    assert_refused(wire.exchange(line + b"  "), "too_large", "32 MiB")
    assert wire.is_closed_by_peer()


@pytest.mark.plain
def test_values_are_counted_before_they_are_parsed(daemon, wire):
    before = daemon.memory_mib("VmHWM")
    for item, count, words in [(b"0,", 2_000_000, "2000000 values"), (b"{},", 10**6, "65536 arr")]:
        line = b'{"op":"update","session":"s","x":[%s0]}\n' % (item * count)
        assert_refused(wire.exchange(line), "too_large", words)
    assert daemon.memory_mib("VmHWM") < before + 20
    wire.ask("ping")


def test_sizes_are_refused_before_anything_is_allocated(start_daemon):
    daemon = start_daemon("--max-memory", "32M")
    with daemon.connect() as wire:
        for settings, words in [({"n": 4097}, "--max-dimension is 4096"),
                                ({"n": 10**6 + 1, "space": "classical"}, "at most 1000000"),
                                ({"n": 4096}, "--max-memory leaves 24.0 MiB")]:
            reply = wire.exchange(request("open", session="s", learner="kt", **settings))
            assert_refused(reply, "too_large", words)
        reply = wire.exchange(b'{"op":"import","session":"s","attachment":%d}\n' % (33 * MIB))
        assert_refused(reply, "too_large", "--max-memory leaves 32.0 MiB")
        wire.send(bytes(33 * MIB))
        assert wire.ask("list")["sessions"] == []


def test_a_text_reply_is_at_most_32_mib(start_daemon):
    with start_daemon("--ephemeral").connect() as wire:
        wire.ask("open", session="s", learner="kt", n=1200, want=[])
        reply = wire.exchange(request("update", session="s", outcome=0, want=["density"]))
        assert_refused(reply, "too_large", '"binary":true')
        assert wire.ask("predict", session="s")["t"] == 0


@pytest.mark.parametrize("count, width", [(2_000_000, 7), (300_000, 120), (150_000, 120)],
                         ids=["values", "line", "reply"])
def test_too_many_features_are_refused_with_advice_that_applies(wire, count, width):
    features = [f"{i:0{width}}" for i in range(count)]
    wire.send_in_background([request("open", session="s", learner="eg", space="classical",
                                     features=features, want=[])])
    assert_refused(wire.receive(), "too_large", "or n in their place")


def test_a_line_that_does_not_fit_in_memory_is_refused_alone(start_daemon):
    with start_daemon("--max-memory", "2M").connect() as wire:
        lines = [b'{"op":"ping"'.ljust(size) + b"}\n" for size in (5 * MIB, 800_000, 100_000)]
        *refused, served = wire.pipeline(lines, must_succeed=False)
        for reply in refused:
            assert_refused(reply, "overloaded", "--max-memory")
        assert served["ok"]


def test_an_attachment_that_runs_out_of_memory_is_skipped(start_daemon):
    daemon = start_daemon("--ephemeral", "--max-memory", "4M")
    with daemon.connect() as wire:
        wire.ask("open", session="s", learner="kt", space="classical", n=20_000, want=[])
        attachment = request("update", session="s", outcome=0).rjust(4 * MIB - 1000, b"\n")
        refused, after = wire.pipeline([request("import", attachment, session="new"),
                                        request("predict", session="s")], must_succeed=False)
    assert_refused(refused, "overloaded", "--max-memory")
    assert after["t"] == 0


def test_a_reply_that_can_never_fit_in_memory_is_refused(start_daemon):
    with start_daemon("--max-memory", "8M").connect() as wire:
        wire.ask("open", session="s", learner="kt", n=240, want=[])
        update = dict(session="s", outcome=0, want=["density"])
        assert_refused(wire.exchange(request("update", **update)), "too_large", "request needs")
        assert wire.ask("update", binary=True, **update)["t"] == 1


@pytest.mark.parametrize("beginning", [b'{"op":"pi', b'{"op":"import","session":"s",'
                                       b'"attachment":99}\nMAT'], ids=["line", "attachment"])
def test_a_request_once_begun_must_be_finished_in_time(start_daemon, beginning):
    daemon = start_daemon("--timeout", 0.1)
    with daemon.connect() as idle, daemon.connect() as wire:
        assert wire.exchange(request("ping") + beginning)["ok"]
        assert_refused(wire.receive(), "too_large", "--timeout of 0.1 s")
        assert wire.is_closed_by_peer()
        idle.ask("ping")


def test_connections_past_the_limit_are_told_so(start_daemon):
    daemon = start_daemon("--max-connections", 2)

    def ping_anew():
        with daemon.connect() as wire:
            return wire.exchange(request("ping"))
    with daemon.connect() as first, daemon.connect() as second:
        for _ in range(50):
            assert_refused(ping_anew(), "overloaded", "limit of 2 connections")
        first.ask("ping")
        second.close()
        wait_for(lambda: ping_anew()["ok"], "the free place")


def test_the_limit_on_open_files_lowers_the_limit_on_connections(start_daemon):
    daemon = start_daemon(wrapper=["prlimit", "--nofile=128"])
    wires = [daemon.connect() for _ in range(200)]
    assert "allows only" in daemon.log
    wires[0].ask("open", session="s", learner="kt", n=2)
    assert wires[-1].stream.read().count(b'"ok":true') == 0


def test_a_thousand_connections(start_daemon):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    daemon = start_daemon("--max-memory", "4M")
    wires = [daemon.connect() for _ in range(1000)]
    wires[0].ask("open", session="shared", learner="kt", n=2)
    for i, wire in enumerate(wires):
        wire.send(request("open", session=f"own{i}", learner="kt", n=4) +
                  request("update", session="shared", outcome=i % 2))
    replies = [(wire.receive(), wire.receive()) for wire in wires]
    assert [own.get("session") for own, _ in replies] == [f"own{i}" for i in range(1000)]
    assert sorted(shared["t"] for _, shared in replies) == list(range(1, 1001))
    for wire in wires:
        wire.close()


def test_ten_thousand_sessions_in_a_little_memory(start_daemon):
    n, count = 8, 10_000
    with start_daemon("--max-memory", "8M").connect() as wire:
        assert wire.ask("open", session="0", learner="kt", n=n, want=[])["created"]
        assert count * wire.ask("stats", session="0")["memory"] > 3 * 8 * MIB
        wire.pipeline([ask for i in range(count) for ask in (
            request("open", session=str(i), learner="kt", n=n, want=[]),
            request("update", session=str(i), outcome=i % n))])
        replies = wire.pipeline([request("score", session=str(i), outcome=0) for i in range(count)])
    expected = [-np.log((0.5 + (i % n == 0)) / (1 + n / 2)) for i in range(count)]
    assert np.allclose([reply["loss"] for reply in replies], expected)


@pytest.mark.plain
def test_resident_memory_stays_near_the_cap(start_daemon, rng):
    """Small sessions are made on the loop and larger ones on workers, each thread with a heap of
    its own. What one heap has freed must not stay resident while another grows."""
    cap = 64
    daemon = start_daemon("--max-memory", f"{cap}M", "--threads", 4)
    before = daemon.memory_mib()
    with daemon.connect() as wire:
        for n, count in [(2000, 600), (50_000, 40), (400_000, 5), (2000, 600)]:
            loss = rng.random(n)
            wire.pipeline([ask for i in range(count) for ask in (
                request("open", session=f"{n}-{i}", learner="hedge", space="classical", n=n,
                        want=[]),
                binary_request("update", "loss", loss, session=f"{n}-{i}"))])
    assert daemon.memory_mib("VmHWM") - before < cap


def test_without_a_store_nothing_is_evicted(start_daemon):
    with start_daemon("--ephemeral", "--max-memory", "2M").connect() as wire:
        openings = [request("open", session=str(i), learner="kt", n=30, want=[])
                    for i in range(200)]
        replies = wire.pipeline(openings, must_succeed=False)
        assert_refused(replies[-1], "overloaded", "--max-memory")
        assert len(wire.ask("list")["sessions"]) == sum(reply["ok"] for reply in replies) > 0
        wire.ask("delete", session="0")
        assert wire.exchange(openings[-1])["created"]
