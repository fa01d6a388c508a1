import itertools

import numpy as np
import pytest
import threadpoolctl

from support.daemon import Daemon
from support.web import Web

# The tests run side by side, and BLAS threads that wait for a core spin.
threadpoolctl.threadpool_limits(1)

# Every test in these is `full`. `make test` does not even import them.
FULL_FILES = {"test_dashboard.py", "test_estimators.py", "test_install.py", "test_recipes.py",
              "test_systemd.py"}


def pytest_ignore_collect(collection_path, config):
    return collection_path.name in FULL_FILES and config.option.markexpr == "not full" or None


def pytest_itemcollected(item):
    if item.path.name in FULL_FILES:
        item.add_marker(pytest.mark.full)


@pytest.fixture
def store_flags():
    """The flags that give a daemon its store. The cluster's tests put PostgreSQL here."""
    return lambda flags: flags


@pytest.fixture
def make_daemon(tmp_path, store_flags):
    """Makes daemons that are not yet started. At the end, each must stop cleanly."""
    daemons, numbers = [], itertools.count()

    def make(*flags, **options):
        folder = tmp_path / f"daemon{next(numbers)}"
        daemons.append(Daemon(folder, *store_flags(flags), **options))
        return daemons[-1]

    yield make
    try:
        for daemon in daemons:
            if daemon.is_running:
                daemon.stop()
            elif daemon.process:
                assert daemon.process.returncode in (0, 1, 2, -9), daemon.log
                assert "Sanitizer" not in daemon.log, daemon.log
    finally:
        for daemon in daemons:
            daemon.kill()


@pytest.fixture
def start_daemon(make_daemon):
    return lambda *flags, **options: make_daemon(*flags, **options).start()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture
def wire(daemon):
    with daemon.connect() as connection:
        yield connection


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def web(daemon):
    """For a file whose `daemon` has --http-port."""
    return Web(daemon)
