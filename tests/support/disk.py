"""A daemon's disk: looking into its database, and making it fail."""
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

from support.daemon import BUILD


def sql(daemon, statement, *parameters):
    """A SELECT leaves a killed daemon's write-ahead log for the next one to recover."""
    mode = "ro" if statement.startswith("SELECT") else "rw"
    address = f"file:{daemon.state_dir}/sessions.db?mode={mode}"
    with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
        return database.execute(statement, parameters).fetchall()


def megabytes_on_disk(daemon):
    return sum(path.stat().st_size for path in daemon.state_dir.iterdir()) / 1e6


class FaultyDisk:
    """Puts tests/faults/faulty_disk.c under a daemon that is not yet started."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.folder = daemon.folder / "switches"
        self.folder.mkdir()
        asan_options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        daemon.env.update(LD_PRELOAD=str(BUILD / "tests/faulty_disk.so"),
                          FAULTY_DISK=str(self.folder), ASAN_OPTIONS=asan_options)

    @contextmanager
    def fault(self, name, after=0):
        """"fail-write", "fail-sync", "hold-sync", or "die" at a sync, after that many good ones."""
        (self.folder / "next").write_bytes(bytes(after))
        (self.folder / "next").rename(self.folder / name)
        try:
            yield
        finally:
            (self.folder / name).unlink()

    def is_holding(self):
        return (self.folder / "holding").exists()

    def track_syncs(self):
        (self.folder / "synced").mkdir()

    def cut_power(self):
        """Kills the daemon, and leaves each file as it was when last synced."""
        self.daemon.kill()
        shutil.rmtree(self.daemon.state_dir)
        shutil.copytree(self.folder / "synced", self.daemon.state_dir,
                        ignore=shutil.ignore_patterns("*-journal"))
