"""The commands that manage sessions."""
from __future__ import annotations

import json
import os
import sys
from argparse import Namespace

from .. import Client
from .files import writing
from .terminal import Failure, Status, print_pairs, printable, say, totals


def list_sessions(client: Client, flags: Namespace) -> None:
    layout = "{learner:17} {n:>7} {t:>12}  {session}"
    for index, entry in enumerate(client.sessions()):
        if index == 0 and not flags.json:
            print(layout.format(learner="LEARNER", n="N", t="TRIALS", session="SESSION"))
        print(json.dumps(entry) if flags.json else printable(layout.format(**entry)))


def stats(client: Client, flags: Namespace) -> None:
    reply = client.stats(flags.session)
    if flags.json:
        print(json.dumps(reply))
        return
    settings = [(name.replace("_", "-"), value) for name, value in reply["config"].items()]
    print_pairs([("session", flags.session), *settings, *totals(reply),
                 ("comparator", reply["comparator"]), ("memory", f"{reply['memory']:,} bytes")],
                sys.stdout)


def export(client: Client, flags: Namespace) -> None:
    if flags.file == "-" and os.isatty(1):
        raise Failure(Status.USAGE, "a snapshot is binary; give a file, or redirect the output")
    snapshot = client.export(flags.session)
    with writing(flags.file, mode=0o600) as file:
        file.write(snapshot)
    say(f"exported session {flags.session}: {len(snapshot):,} bytes")


def import_(client: Client, flags: Namespace) -> None:
    with open(0 if flags.file == "-" else flags.file, "rb") as file:
        session = client.import_(flags.session, file.read())
    say(f"imported session {session.name}: {session.config['learner']}, {session.t:,} trials")


def delete(client: Client, flags: Namespace) -> None:
    client.delete(flags.session)


COMMANDS = {"list": list_sessions, "stats": stats, "export": export, "import": import_,
            "delete": delete}
