import pytest

pytest.register_assert_rewrite("e2e", "support")

from cluster.postgres import Postgres  # noqa: E402
from cluster.proxy import Cluster  # noqa: E402
from e2e.conftest import daemon, make_daemon, rng, start_daemon, wire  # noqa: E402, F401


@pytest.fixture(scope="session")
def server():
    """Commits are lazy unless a daemon asks for better, so a crash shows whether it did. Only
    processes crash here, so the kernel's cache is as good as the disk."""
    with Postgres(fsync="off", synchronous_commit="off", wal_writer_delay="10s") as started:
        yield started


@pytest.fixture
def postgres(server):
    """One test at a time has it, and may stop it."""
    yield server
    if server.process.poll() is not None:
        server.start()


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture
def store_flags(postgres):
    """A daemon that names no store gets a PostgreSQL database of its own."""
    def add_store(flags):
        if {"--store", "--state-dir", "--ephemeral"}.intersection(flags):
            return flags
        return (*flags, "--store", postgres.new_database().url)
    return add_store


@pytest.fixture
def start_node(start_daemon, database):  # noqa: F811
    """Starts one more daemon on the test's database."""
    return lambda *flags: start_daemon("--store", database.url, "--http-port", 0, *flags)


@pytest.fixture
def cluster(tmp_path, database, make_daemon):  # noqa: F811
    with Cluster(tmp_path, database, make_daemon) as unstarted:
        yield unstarted
