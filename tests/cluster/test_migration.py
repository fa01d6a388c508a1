"""matlunch migrate, from a daemon on SQLite to one on PostgreSQL."""
import subprocess

import matlunch
import numpy as np
import pytest

from support.daemon import BUILD

LEARNERS = ["laplace", "kt", "last-step-minimax", "hedge", "ftl", "fpl", "sketch", "pca",
            "eg", "winnow"]
DRAWN = ("fpl", "sketch", "tuned")
SESSIONS = {
    **{learner: {"learner": learner, "n": 5} for learner in LEARNERS},
    "tuned": {"learner": "fpl-fixed", "n": 5, "horizon": 100},
    "forgetful": {"learner": "pca", "n": 80, "k": 3, "half_life": 20, "want": ["components"]},
    "complex": {"learner": "kt", "n": 70, "space": "complex"},
    "größe \"x\"": {"learner": "kt", "features": ["a", "ü", "c"]},
    "two parts": {"learner": "kt", "n": 600, "want": []},
}


@pytest.fixture
def source(start_daemon, tmp_path, rng):
    daemon = start_daemon("--state-dir", tmp_path / "sqlite")
    with matlunch.Client("127.0.0.1", daemon.port) as client:
        for name, settings in SESSIONS.items():
            session = client.open(name, **settings)
            rows = rng.normal(size=(30, session.config["n"]))
            labels = np.sign(rows[:, 0]) if name in ("eg", "winnow") else None
            for _ in session.stream(rows / np.linalg.norm(rows, axis=1, keepdims=True), labels):
                pass
    return daemon


def start_migration(source, destination):
    return subprocess.Popen([BUILD / "matlunch", "migrate", "--host", "127.0.0.1", "--port",
                             str(source.port), "--to-port", str(destination.port)],
                            stderr=subprocess.PIPE, text=True)


def migrate(source, destination, status=0):
    run = start_migration(source, destination)
    said = run.communicate()[1]
    assert run.returncode == status, said
    return said


def contents(daemon):
    with matlunch.Client("127.0.0.1", daemon.port) as client:
        assert [entry["session"] for entry in client.sessions()] == sorted(SESSIONS)
        replies = [client.open(name).predict("direction" if name in DRAWN else "density")
                   for name in SESSIONS]
    return [(reply.t, reply.total_loss, reply.get("density", reply.direction)) for reply in replies]


def hold_up(sql, name):
    """Makes the import of this session wait, until `sql` rolls back."""
    sql(f"BEGIN; INSERT INTO matlunch.sessions VALUES ('{name}', 1, 0, '', 0, 0, now(), 0, '')")


def test_an_interrupted_migration_is_finished_by_the_next(source, start_node, database):
    before, destination = contents(source), start_node()
    with database.connect() as sql:
        hold_up(sql, "hedge")
        run = start_migration(source, destination)
        database.wait_for_backends("wait_event_type = 'Lock'")
        run.kill()
        run.communicate()
        for daemon in (source, destination):
            daemon.kill()

    done, total = sorted(SESSIONS).index("hedge"), len(SESSIONS)
    assert f"{total - done} copied, {done} already there" in migrate(source.start(),
                                                                     destination.start())
    assert f"0 copied, {total} already there" in migrate(source, destination)
    for daemon in (start_node(), source):
        for (*totals, prediction), (*old_totals, old) in zip(contents(daemon), before):
            assert totals == old_totals and np.allclose(prediction, old, rtol=0, atol=1e-8)


def test_nothing_is_overwritten_and_an_incomplete_copy_is_a_failure(source, start_node):
    destination = start_node("--max-dimension", 100)
    with destination.connect() as wire:
        wire.ask("open", session="kt", learner="kt", n=5)
        said = migrate(source, destination, status=1)
        assert wire.ask("predict", session="kt")["t"] == 0
    assert "session kt: the destination holds something else" in said
    assert "session two parts:" in said and f"{len(SESSIONS) - 2} copied" in said
    assert "is the source" in migrate(source, source, status=2)


def test_a_source_that_is_still_learning_is_a_failure(source, start_node, database):
    destination = start_node()
    with database.connect() as sql, source.connect() as wire:
        hold_up(sql, "hedge")
        run = start_migration(source, destination)
        database.wait_for_backends("wait_event_type = 'Lock'")
        wire.ask("update", session="complex", outcome=0)
    assert "the source changed" in run.communicate()[1] and run.returncode == 5
