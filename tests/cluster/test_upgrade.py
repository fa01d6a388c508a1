"""A database that nodes of release 0.1.0 made, and may still be using."""
import sqlite3
from contextlib import closing

import numpy as np
import psycopg2
import pytest

from support.daemon import wait_for
from support.scripts import leaves, to_round_off
from support.stored import assert_all_kept, unpack_format_1
from support.wire import request

FORMAT_1 = """
    SET ROLE matlunch; CREATE SCHEMA matlunch; SET search_path = matlunch;
    CREATE TABLE format AS SELECT 1::bigint AS version;
    CREATE TABLE sessions (name text COLLATE "C" PRIMARY KEY,
        generation bigint NOT NULL CHECK (generation > 0), t bigint NOT NULL,
        learner text NOT NULL, n bigint NOT NULL, memory bigint NOT NULL,
        booked_until timestamptz NOT NULL DEFAULT '-infinity') WITH (fillfactor = 50);
    CREATE TABLE snapshots (generation bigint, start bigint, bytes bytea NOT NULL,
        PRIMARY KEY (generation, start));
    CREATE TABLE journal (generation bigint, t bigint, bytes bytea NOT NULL,
        PRIMARY KEY (generation, t));
    CREATE TABLE unfinished (generation bigint PRIMARY KEY, writer bigint NOT NULL,
        started bigint NOT NULL)"""

# Every read, write and health check of 0.1.0 begins with one of these.
OLD_STATEMENTS = [
    "SELECT generation, t, learner, n, memory FROM sessions WHERE name = 's'",
    "INSERT INTO sessions (name, generation, t, learner, n, memory) SELECT '', 1, 0, '', 0, 0 "
    "WHERE false",
    "UPDATE sessions SET generation = 2, t = 1 WHERE name = 's' AND generation = 1 AND t = 0",
    "DELETE FROM sessions WHERE name = 's' AND generation = 1 AND t = 0",
    "INSERT INTO unfinished (generation, writer, started) SELECT 1, 1, 0 WHERE false",
    "SELECT generation FROM unfinished WHERE writer = 1 OR started < 0 LIMIT 1",
]

LAYOUT = """SELECT table_name::text, column_name::text, data_type::text
            FROM information_schema.columns WHERE table_schema = 'matlunch' UNION
            SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'matlunch'
            ORDER BY 1, 2"""


@pytest.fixture
def stats(database, tmp_path):
    """Fills the database with the stored samples of format 1."""
    def literal(value):
        return f"'\\x{value.hex()}'" if isinstance(value, bytes) else repr(value)
    stats = unpack_format_1(tmp_path)
    with closing(sqlite3.connect(tmp_path / "sessions.db")) as source, database.connect() as sql:
        sql(FORMAT_1)
        for table in "sessions", "snapshots", "journal":
            for row in source.execute(f"SELECT * FROM {table}"):
                sql(f"INSERT INTO {table} VALUES ({', '.join(map(literal, row))})")
    return stats


def test_nodes_that_start_together_upgrade_once(make_daemon, database, postgres, stats):
    nodes = [make_daemon("--store", database.url) for _ in range(3)]
    with database.connect() as sql:
        sql("BEGIN; SELECT FROM matlunch.format FOR UPDATE")
        for node in nodes:
            node.launch()
        wait_for(lambda: all("upgrading" in node.log for node in nodes), "all to see format 1")
    for node in nodes:
        assert_all_kept(node.wait_until_listening(), stats)
    fresh = postgres.new_database()
    make_daemon("--store", fresh.url).start()
    assert database.sql(LAYOUT) == fresh.sql(LAYOUT)


def test_an_upgraded_session_goes_on_as_it_does_on_sqlite(stats, start_node, make_daemon, tmp_path):
    """Its new entries follow the old ones in one journal, which the other node replays."""
    alone, x = make_daemon("--state-dir", tmp_path).start(), np.eye(stats["kt-real"]["config"]["n"])
    with start_node().connect() as one, start_node().connect() as other, alone.connect() as twin:
        for wire in [one, other] * 20:
            block = request("update", session="kt-real", x=x, rows=len(x))
            reply = wire.exchange(block)
            assert reply["ok"] and leaves(reply) == to_round_off(twin.exchange(block))


def test_an_old_nodes_commit_is_kept_and_it_can_do_nothing_after(make_daemon, database, stats):
    node = make_daemon("--store", database.url)
    with database.connect() as old:
        old("SET search_path = matlunch")
        for number, statement in enumerate(OLD_STATEMENTS):
            old(f"PREPARE s{number} AS {statement}; EXECUTE s{number}")
        old("BEGIN; UPDATE sessions SET name = 'moved' WHERE name = 'kt-real'")
        node.launch()
        database.wait_for_backends("wait_event = 'relation'")
        old("DELETE FROM unfinished; DELETE FROM journal WHERE generation = 0; COMMIT")
        stats["moved"] = stats.pop("kt-real")
        assert_all_kept(node.wait_until_listening(), stats)
        for number in range(len(OLD_STATEMENTS)):
            with pytest.raises(psycopg2.errors.UndefinedColumn):
                old(f"EXECUTE s{number}")


def test_an_upgrade_that_is_cut_short_loses_nothing(make_daemon, database, postgres, stats):
    node, before = make_daemon("--store", database.url), database.sql(LAYOUT)
    with database.connect() as sql:
        sql("BEGIN; LOCK matlunch.journal IN ACCESS SHARE MODE")
        node.launch()
        database.wait_for_backends("wait_event = 'relation'")
        node.kill()
        postgres.crash()
    postgres.start()
    assert database.sql(LAYOUT) == before
    assert_all_kept(node.start(), stats)
