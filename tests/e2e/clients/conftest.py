import os
import subprocess

import matlunch
import pytest
from support.daemon import BUILD


@pytest.fixture(autouse=True)
def no_inherited_daemon(monkeypatch):
    for name in ("HOST", "PORT", "SOCKET", "TOKEN"):
        monkeypatch.delenv(f"MATLUNCH_{name}", raising=False)


@pytest.fixture
def client(daemon):
    with matlunch.Client(port=daemon.port) as connected:
        yield connected


@pytest.fixture
def environment(daemon):
    """Where `matlunch` is the built command line, and finds the test's daemon."""
    return {**os.environ, "MATLUNCH_PORT": str(daemon.port),
            "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def run(environment, tmp_path):
    def command(*arguments, status=0, **options):
        options.setdefault("env", environment)
        done = subprocess.run(["matlunch", *map(str, arguments)], cwd=tmp_path, text=True,
                              capture_output=True, **options)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done
    return command


@pytest.fixture
def start(environment, tmp_path):
    started = []

    def command(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(["matlunch", *map(str, arguments)], env=environment,
                                        cwd=tmp_path, text=True, **{**pipes, **options}))
        return started[-1]
    yield command
    for process in started:
        process.kill()
        process.wait()
