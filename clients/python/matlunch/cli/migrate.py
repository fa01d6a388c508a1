"""Copies every session to another daemon.

The source is only read, an import is all or nothing, and nothing is overwritten. So a run may be
interrupted anywhere, and the next one verifies what is there and copies the rest.
"""
from __future__ import annotations

import contextlib
from argparse import ArgumentParser, Namespace
from collections import Counter

from .. import Client, Error
from .terminal import Failure, Status, say

# After these, the next session would fare no better.
FATAL = ("connection", "unauthorized")
KEPT = ("config", "t", "total_loss", "best_loss", "cursor", "state", "alarms", "pending", "experts")


def connect(flags: Namespace) -> Client:
    host = flags.to_host or (None if flags.to_socket else "127.0.0.1")
    try:
        return Client(host, flags.to_port, socket=flags.to_socket, token_file=flags.to_token_file,
                      tls=flags.to_tls, ca_file=flags.to_ca_file, timeout=flags.timeout)
    except Error as error:
        raise Failure(Status.USAGE, f"the destination: {error.message}") from None


def summary(client: Client, name: str) -> dict[str, object]:
    """What a copy keeps exactly, though a later release, or a reload, changes its snapshot."""
    stats = client.stats(name)
    return {"regrets": stats["history"]["regret"], **{member: stats.get(member) for member in KEPT}}


def copy(name: str, source: Client, destination: Client) -> str:
    """Returns what it found to do, once the destination is seen to hold the session."""
    def differs(held: bytes) -> bool:
        return held != snapshot and summary(destination, name) != summary(source, name)

    snapshot = source.export(name)
    try:
        held = destination.export(name)
    except Error as error:
        if error.code != "not_found":
            raise
        destination.import_(name, snapshot).close()
        if differs(destination.export(name)):
            raise Error("conflict", "the copy differs from the snapshot that was sent; stop the "
                                    "destination's clients, delete it there and run this again")
        return "copied"
    if differs(held):
        raise Error("conflict", "the destination holds something else under this name, which was "
                                "left alone; to replace it, delete it there and run this again")
    return "already there"


def contents(client: Client) -> dict[str, object]:
    """Enough of each session to tell that it has changed, as a blend can with no new trial."""
    found: dict[str, object] = {}
    for entry in client.sessions():
        name = entry["session"]
        found[name] = entry
        if entry["learner"] == "blend":
            with contextlib.suppress(Error):  # copying it will say what is wrong
                found[name] = summary(client, name)
    return found


def migrate(source: Client, flags: Namespace) -> None:
    destination = connect(flags)
    if str(destination) == str(source):
        raise Failure(Status.USAGE, "the destination is the source; give another daemon's address")
    try:
        destination.ping()
    except Error as error:
        error.message = f"the destination (the --to- flags): {error.message}"
        raise

    listed = contents(source)
    outcomes: Counter[str] = Counter()
    for name in listed:
        try:
            outcomes[copy(name, source, destination)] += 1
        except Error as error:
            if error.code in FATAL:
                raise
            say(f"session {name}: {error.message}")
    verified = sum(outcomes.values())
    say(f"verified {verified:,} of {len(listed):,} sessions: {outcomes['copied']:,} copied, "
        f"{outcomes['already there']:,} already there")

    if contents(source) != listed:
        raise Failure(Status.CONFLICT, "the source changed meanwhile, so the copy is incomplete; "
                                       "stop its clients and run this again")
    if verified < len(listed):
        raise Failure(Status.REFUSED, "the copy is incomplete; keep the source")


def declare(parser: ArgumentParser) -> None:
    parser.set_defaults(run=migrate)
    group = parser.add_argument_group("the daemon that gets the copies")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--to-port", type=int, metavar="N")
    add("--to-socket", metavar="PATH", help="a Unix socket")
    add = group.add_argument
    add("--to-host", metavar="HOST", help="default: 127.0.0.1")
    add("--to-token-file", metavar="FILE", help="default: the token in $MATLUNCH_TOKEN")
    add("--to-tls", action="store_true", help="speak TLS to a proxy, and verify its certificate")
    add("--to-ca-file", metavar="FILE", help="the certificates to trust; implies --to-tls")
