"""The state directory that release 0.1.0 left, in format 1."""
import json
import zipfile

from support.daemon import ROOT

ARCHIVE = ROOT / "tests/e2e/stored/format-1.zip"


def unpack_format_1(folder):
    """Puts sessions.db there, and returns each session's stats as that release gave them."""
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extract("sessions.db", folder)
        return {name: then["stats"]
                for name, then in json.loads(archive.read("replies.json")).items()}


def assert_all_kept(daemon, stats):
    with daemon.connect() as wire:
        listed = {entry["session"]: entry["t"] for entry in wire.ask("list")["sessions"]}
        assert listed == {name: then["t"] for name, then in stats.items()}
        for name, then in stats.items():
            assert wire.ask("stats", session=name)["total_loss"] == then["total_loss"]
