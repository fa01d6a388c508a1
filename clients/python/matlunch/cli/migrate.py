"""Copies every session to another daemon.

The source is only read, an import is all or nothing, and nothing is overwritten. So a run may be
interrupted anywhere, and the next one verifies what is there and copies the rest.
"""
from __future__ import annotations

from argparse import Namespace
from collections import Counter

from .. import Client, Error
from .terminal import Failure, Status, say

# After these, the next session would fare no better.
FATAL = ("connection", "unauthorized")


def connect(flags: Namespace) -> Client:
    host = flags.to_host or (None if flags.to_socket else "127.0.0.1")
    try:
        return Client(host, flags.to_port, socket=flags.to_socket, token_file=flags.to_token_file,
                      tls=flags.to_tls, ca_file=flags.to_ca_file, timeout=flags.timeout)
    except Error as error:
        raise Failure(Status.USAGE, f"the destination: {error.message}") from None


def summary(client: Client, name: str) -> dict[str, object]:
    return {**client.stats(name), "memory": None}


def copy(name: str, source: Client, destination: Client) -> str:
    """Returns what it found to do, once the destination is seen to hold the session."""
    snapshot = source.export(name)
    try:
        held = destination.export(name)
    except Error as error:
        if error.code != "not_found":
            raise
        destination.import_(name, snapshot).close()
        if destination.export(name) != snapshot:
            raise Error("conflict", "the copy differs from the snapshot that was sent; stop the "
                                    "destination's clients, delete it there and run this again")
        return "copied"
    # A source that has reloaded the session rounds its sum anew, but keeps its totals exactly.
    if held != snapshot and summary(destination, name) != summary(source, name):
        raise Error("conflict", "the destination holds something else under this name, which was "
                                "left alone; to replace it, delete it there and run this again")
    return "already there"


def counts(client: Client) -> dict[str, int]:
    return {entry["session"]: entry["t"] for entry in client.sessions()}


def migrate(source: Client, flags: Namespace) -> None:
    destination = connect(flags)
    if str(destination) == str(source):
        raise Failure(Status.USAGE, "the destination is the source; give another daemon's address")
    try:
        destination.ping()
    except Error as error:
        error.message = f"the destination (the --to- flags): {error.message}"
        raise

    listed = counts(source)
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

    if counts(source) != listed:
        raise Failure(Status.CONFLICT, "the source changed meanwhile, so the copy is incomplete; "
                                       "stop its clients and run this again")
    if verified < len(listed):
        raise Failure(Status.REFUSED, "the copy is incomplete; keep the source")
