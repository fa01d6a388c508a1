"""Turning SQLite's tables of format 1 into today's. test_formats.py checks what they hold."""
import itertools

import pytest

from support.daemon import wait_for
from support.disk import FaultyDisk, sql
from support.stored import assert_all_kept, unpack_format_1

LAYOUT = """SELECT m.name, c.name, c.pk FROM sqlite_schema m, pragma_table_info(m.name) c
            UNION SELECT name, sql, 0 FROM sqlite_schema WHERE type = 'index'"""


def test_an_upgraded_store_is_laid_out_as_a_new_one(make_daemon, daemon):
    old = make_daemon()
    unpack_format_1(old.state_dir)
    assert "upgrading the store from format 1" in old.start().log
    assert sql(old, LAYOUT) == sql(daemon, LAYOUT)
    assert sql(old, "SELECT DISTINCT revision, trials, state FROM sessions") == [(12, 12, "")]
    old.stop()
    assert "upgrading" not in old.start().log


@pytest.mark.parametrize("fault, step", [("die", 1), ("fail-sync", 1), ("fail-write", 4)])
def test_an_upgrade_that_is_cut_short_anywhere_loses_nothing(make_daemon, fault, step):
    for after in itertools.count(0, step):
        daemon = make_daemon()
        stats = unpack_format_1(daemon.state_dir)
        with FaultyDisk(daemon).fault(fault, after):
            daemon.launch()
            wait_for(lambda: "listening" in daemon.log or not daemon.is_running, "the start")
            has_started = daemon.is_running
            daemon.kill()
        assert_all_kept(daemon.start(), stats)
        daemon.stop()
        if has_started:
            break
    assert after >= 2


@pytest.mark.parametrize("estimate", [0, 20 << 20])
def test_another_releases_estimate_of_memory_is_only_a_hint(make_daemon, estimate):
    daemon = make_daemon("--max-memory", "16M")
    stats = unpack_format_1(daemon.state_dir)
    sql(daemon, f"UPDATE sessions SET memory = {estimate}")
    assert_all_kept(daemon.start(), stats)
    with daemon.connect() as wire:
        wire.ask("update", session="kt-real", outcome=0)
    [(memory,)] = sql(daemon, "SELECT memory FROM sessions WHERE name = 'kt-real'")
    assert 0 < memory < 1 << 20
