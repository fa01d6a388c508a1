"""Connecting to a database, and making a home in it."""
import os
import re
import subprocess

import pytest

from cluster.postgres import reserve_port
from support.daemon import ROOT, wait_for


def test_nodes_that_start_together_make_one_schema_beside_other_tables(make_daemon, database):
    database.sql("CREATE TABLE sessions AS SELECT 'theirs' AS name;"
                 "GRANT ALL ON sessions TO matlunch")
    nodes = [make_daemon("--store", database.url) for _ in range(6)]
    with database.connect() as sql:
        sql("BEGIN; LOCK pg_namespace IN SHARE MODE")
        for node in nodes:
            node.launch()
        database.wait_for_backends("wait_event = 'advisory'")
    for node in nodes:
        wait_for(lambda: "listening" in node.log or not node.is_running, "a node to start")
        assert "error" not in node.log, node.log
    assert database.sql("SELECT * FROM matlunch.format") == [(2,)]
    assert database.sql("SELECT * FROM public.sessions") == [("theirs",)]


def test_a_schema_made_for_it_will_do_unless_a_name_is_taken(make_daemon, database):
    database.sql(f"""ALTER DATABASE {database.name} OWNER TO admin;
                     CREATE SCHEMA matlunch AUTHORIZATION matlunch;
                     CREATE TABLE matlunch.journal ()""")
    node = make_daemon("--store", database.url)
    assert '"journal" already exists' in node.refusal_to_start()
    assert database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'matlunch'") == [
        ("journal",)]
    database.sql("DROP TABLE matlunch.journal")
    with node.start().connect() as wire:
        assert wire.ask("open", session="s", learner="kt", n=2)["created"]


def test_a_newer_format_is_refused_untouched(start_node, database):
    node = start_node()
    node.stop()
    database.sql("UPDATE matlunch.format SET version = 99; DROP TABLE matlunch.journal;"
                 "INSERT INTO matlunch.unfinished VALUES (1, 1, 0)")
    log = node.refusal_to_start()
    assert "format 99" in log and "upgrade matlunchd" in log
    assert database.sql("SELECT to_regclass('matlunch.journal'), version, generation "
                        "FROM matlunch.format, matlunch.unfinished") == [(None, 99, 1)]


@pytest.mark.parametrize("default, used", [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_synchronous_whatever_the_roles_default(start_node, database, default, used):
    database.sql(f"ALTER ROLE matlunch IN DATABASE {database.name} "
                 f"SET synchronous_commit = {default}")
    with start_node().connect() as wire:
        database.sql("ALTER TABLE matlunch.sessions "
                     "ADD setting text DEFAULT current_setting('synchronous_commit')")
        wire.ask("open", session="s", learner="kt", n=2)
    assert database.sql("SELECT setting FROM matlunch.sessions") == [(used,)]


def test_no_password_is_taken_in_the_url_or_logged(make_daemon, database, postgres):
    address = f"127.0.0.1:{postgres.port}"
    for url in (f"postgresql://matlunch:hunter2@{address}/postgres",
                f"postgresql://matlunch:hunter2%zz@{address}/postgres",
                f"postgresql://{address}/hunter2@{address}/postgres",
                f"postgresql://{address}/postgres?password=hunter2",
                f"postgresql://{address}/postgres?sslpassword=hunter2",
                f"postgresql://{address}/postgres?pasword=hunter2",
                f"host=127.0.0.1 port={postgres.port} password=hunter2"):
        node = make_daemon("--store", url)
        assert "hunter2" not in node.refusal_to_start() and node.process.returncode == 2

    log = make_daemon("--store", database.url, env={"PGPASSWORD": "hunter2"}).refusal_to_start()
    assert "password authentication failed" in log and "hunter2" not in log
    node = make_daemon("--store", database.url).start()
    assert postgres.password not in node.log and not node.state_dir.exists()


def test_a_database_that_is_missing_or_read_only_stops_the_start(make_daemon, database):
    assert "does not exist" in make_daemon("--store", database.url + "x").refusal_to_start()
    database.sql(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
    assert "read-only" in make_daemon("--store", database.url).refusal_to_start()


@pytest.mark.parametrize("order", [1, -1])
def test_it_waits_for_a_dead_host_beside_one_that_takes_no_writes(make_daemon, database, order):
    database.sql(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
    ports = [reserve_port(), database.server.port][::order]
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    node = make_daemon("--store", f"postgresql://matlunch@{hosts}/{database.name}").start()
    assert "Connection refused" in node.log and "read-only" in node.log
    database.server.sql(f"ALTER DATABASE {database.name} RESET default_transaction_read_only")
    wait_for(lambda: "storage works again" in node.log, "the node to connect")

    node.stop()
    database.sql("UPDATE matlunch.format SET version = 99")
    assert "format 99" in node.refusal_to_start()


def test_the_manuals_url_verifies_the_server(make_daemon, database, postgres):
    key, certificate = postgres.folder / "data/server.key", postgres.folder / "data/server.crt"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                    "/CN=127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    for file in key, certificate:
        os.chown(file, postgres.folder.stat().st_uid, -1)
    postgres.sql("ALTER SYSTEM SET ssl = on")
    postgres.stop()
    postgres.start()
    try:
        manual = (ROOT / "docs/scaling.md").read_text()
        query = re.search(r"postgresql://\S+(\?sslmode=verify-full&sslrootcert=)", manual)[1]
        node = make_daemon("--store", f"{database.url}{query}{certificate}")
        with node.start().connect() as wire:
            assert wire.ask("open", session="s", learner="kt", n=2)["created"]
        assert database.sql("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
                            "WHERE application_name = 'matlunchd'") == [(True,)]
    finally:
        postgres.sql("ALTER SYSTEM RESET ssl")
        postgres.stop()
