"""A PostgreSQL of one's own: in a scratch folder, on loopback, and with no Unix socket."""
import contextlib
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg2

from support.daemon import ROOT, wait_for

SERVERS = ROOT / "build/tools/servers"

SETTINGS = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "",
            "dynamic_shared_memory_type": "mmap"}

_reservations = []


def reserve_port():
    """A port that the kernel gives to no one else, even while its server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reservations.append(holder)
    return holder.getsockname()[1]


def children_of(parent):
    for entry in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(entry.read_text().rpartition(")")[2].split()[1]) == parent:
                yield int(entry.parent.name)


class Postgres:
    """While it is entered, this process and its children find its password and no other server."""

    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="matlunch-postgres-"))
        self.port, self.password = reserve_port(), secrets.token_hex(12)
        self._settings = {**SETTINGS, **settings, "port": self.port}
        self.process, self._numbers = None, itertools.count()
        # PostgreSQL refuses to run as root, and another user may not be able to read the checkout.
        self._owner, self._programs = {}, SERVERS
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._programs = shutil.copytree(SERVERS, self.folder / "programs", symlinks=True,
                                             ignore=shutil.ignore_patterns("doc", "locale", "man"))

    def __enter__(self):
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        passfile = self.folder / "pgpass"
        passfile.touch(0o600)
        passfile.write_text(f"127.0.0.1:{self.port}:*:*:{self.password}\n")
        os.environ.update(PGPASSFILE=str(passfile), PGHOST="127.0.0.1", PGPORT=str(self.port))

        (self.folder / "password").write_text(self.password)
        # English collation, under which names would not sort bytewise by themselves.
        made = self._run("initdb", "--username=admin", "--pwfile=password", "--auth=scram-sha-256",
                         "--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu",
                         "--icu-locale=en-US", "--no-sync")
        assert made.wait() == 0, self.log
        self.start()
        self.sql(f"CREATE ROLE matlunch LOGIN PASSWORD '{self.password}'")
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def _run(self, program, *flags):
        with open(self.folder / "log", "ab") as log:
            return subprocess.Popen(
                [self._programs / "usr/lib/postgresql/15/bin" / program, "-D", "data", *flags],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, umask=0o077,
                env={"PATH": os.defpath}, **self._owner)

    def start(self):
        def answers():
            assert self.process.poll() is None, self.log
            with contextlib.suppress(psycopg2.OperationalError):
                return self.sql("SELECT 1")
        self.process = self._run("postgres", *(f"--{k}={v}" for k, v in self._settings.items()))
        wait_for(answers, "PostgreSQL to start", 60)

    def _end(self, number):
        self.process.send_signal(number)
        self.process.wait(60)

    def stop(self):
        self._end(signal.SIGINT)

    def crash(self):
        """Ends it without a checkpoint, and loses whatever it has not written to its log."""
        self._end(signal.SIGQUIT)

    @contextlib.contextmanager
    def frozen(self):
        """The kernel still takes connections and bytes for it, and nothing ever comes back."""
        def signal_all(number):
            os.kill(self.process.pid, number)
            for child in children_of(self.process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, number)
        signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(signal.SIGCONT)

    @contextlib.contextmanager
    def connect(self, database="postgres"):
        """Gives a function that runs SQL as the administrator, and returns any rows."""
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user="admin",
                                      dbname=database, options="-c synchronous_commit=on")
        with contextlib.closing(connection):
            connection.autocommit = True
            cursor = connection.cursor()

            def sql(statement):
                cursor.execute(statement)
                return cursor.fetchall() if cursor.description else None
            yield sql

    def sql(self, statement, database="postgres"):
        with self.connect(database) as sql:
            return sql(statement)

    def new_database(self):
        return Database(self, f"store{next(self._numbers)}")


class Database:
    """Owned by a role with no other privilege."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"postgresql://matlunch@127.0.0.1:{server.port}/{name}"
        server.sql(f"CREATE DATABASE {name} OWNER matlunch")

    def connect(self):
        return self.server.connect(self.name)

    def sql(self, statement):
        return self.server.sql(statement, self.name)

    def wait_for_backends(self, condition):
        """Until some daemon's connection meets this condition on pg_stat_activity."""
        query = (f"SELECT 1 FROM pg_stat_activity WHERE datname = '{self.name}' "
                 f"AND application_name = 'matlunchd' AND {condition}")
        with self.connect() as sql:
            wait_for(lambda: sql(query), condition)
