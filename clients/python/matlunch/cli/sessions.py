"""The commands that act on whole sessions."""
from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from operator import itemgetter
from typing import Any, Callable, Sequence

from .. import Client, Reply
from . import comparing, migrate
from .command import names
from .files import writing
from .terminal import Failure, Status, print_pairs, printable, say, show, totals


def list_sessions(client: Client, flags: Namespace) -> None:
    layout = "{learner:18} {n:>7} {t:>12}  {session}"
    for index, entry in enumerate(client.sessions()):
        if flags.json:
            print(json.dumps(entry))
            continue
        if index == 0:
            print(layout.format(learner="LEARNER", n="N", t="TRIALS", session="SESSION"))
        if entry.get("state"):
            entry["learner"] += f":{entry['state']}"
        print(printable(layout.format(**entry)))


def stats(client: Client, flags: Namespace) -> None:
    reply = client.stats(flags.session)
    if flags.json:
        print(json.dumps(reply))
        return
    pairs = [("session", flags.session),
             *((name.replace("_", "-"), value) for name, value in reply["config"].items())]
    if "alarms" in reply:
        pairs += [("trials", reply.t), ("state", reply.state), ("alarms", len(reply["alarms"]))]
    else:
        pairs += [*totals(reply), ("comparator", reply["comparator"])]
    pairs += [(label, reply[member]) for label, member in (
        ("plain mean's loss", "mean_loss"), ("keys waiting", "pending"), ("cursor", "cursor"))
        if reply.get(member) is not None]
    print_pairs([*pairs, ("memory", f"{reply['memory']:,} bytes")], sys.stdout)
    print_alarms(reply)
    print_experts(reply)


def print_alarms(reply: Reply) -> None:
    print_table(("FROM TRIAL", "TO", "PEAK", "SUSPECTS"), [
        (episode["start"], episode["end"] or "now", episode["peak"],
         [feature(each) for each in episode["suspects"]]) for episode in reply.get("alarms", [])])


def print_experts(reply: Reply) -> None:
    print_table(("WEIGHT", "TRIALS", "LOSS", "BLEND'S LOSS", "EXPERT"), [
        (f"{expert['weight']:.3f}", expert["trials"], expert["loss"], expert["blend_loss"],
         feature(expert["name"]))
        for expert in sorted(reply.get("experts", []), key=itemgetter("weight"), reverse=True)])


def feature(name: str | int) -> str:
    """One without a name goes by its number from 1, as a file's column does."""
    return name if isinstance(name, str) else f"#{name + 1}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Columns of numbers, and a last one of text. Nothing, if there are no rows."""
    if not rows:
        return
    lines = [header, *([show(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    print()
    for *numbers, text in lines:
        print(*map(str.rjust, numbers, widths), text, sep="  ")


def export(client: Client, flags: Namespace) -> None:
    if flags.file == "-" and os.isatty(1):
        raise Failure(Status.USAGE, "a snapshot is binary; give a file, or redirect the output")
    snapshot = client.export(flags.session)
    with writing(flags.file, mode=0o600) as file:
        file.write(snapshot)
    say(f"exported session {flags.session}: {len(snapshot):,} bytes")


def import_(client: Client, flags: Namespace) -> None:
    with open(0 if flags.file == "-" else flags.file, "rb") as file:
        session = client.import_(flags.session, file.read(), replace=flags.replace)
    say(f"imported session {session.name}: {session.config['learner']}, {session.t:,} trials")


def delete(client: Client, flags: Namespace) -> None:
    client.delete(flags.session)


def rebaseline(client: Client, flags: Namespace) -> None:
    session = client.open(flags.session, want=[])
    t = session.rebaseline().t
    say(f"session {session.name} starts a new baseline at trial {t + 1:,}, and judges again after "
        f"{session.config['baseline']:,} rows")


def amend(client: Client, flags: Namespace) -> None:
    if not (flags.add or flags.retire):
        raise Failure(Status.USAGE, "name the experts to --add or --retire")
    session = client.open(flags.session, want=[])
    session.amend(add=flags.add, retire=flags.retire)
    say(f"session {session.name} has {session.config['n']:,} experts: "
        f"{show(session.config['features'])}")


def add_commands(command: Callable[[str, str], ArgumentParser]) -> None:
    """Declares each with `command(name, purpose)`. Its flags' `run(client, flags)` does it."""
    def declare(name: str, run: Callable[[Client, Namespace], None], purpose: str,
                *sessions: str) -> Callable[..., object]:
        parser = command(name, purpose)
        parser.set_defaults(run=run)
        for session in sessions:
            parser.add_argument(session, metavar=session.upper())
        return parser.add_argument

    as_json = {"action": "store_true", "help": "print JSON"}
    replace = {"action": "store_true", "help": "if the session exists, swap it in one step"}
    experts = {"type": names, "action": "extend", "metavar": "NAME,..."}

    add = declare("list", list_sessions, "list the sessions")
    add("--json", **as_json)
    add = declare("stats", stats, "show a session's settings and totals, a monitor's alarms, or a "
                  "blend's experts", "session")
    add("--json", **as_json)
    declare("rebaseline", rebaseline, "have a monitor learn afresh what is normal", "session")
    add = declare("amend", amend, "add experts to a blend, or retire them", "session")
    add("--add", **experts, help="new experts, who count as absent until now")
    add("--retire", **experts, help="experts who will give no more forecasts")
    add = declare("merge", comparing.merge, "add other sessions' trials to a session", "target")
    add("sources", metavar="SOURCE", nargs="+", help="these stay as they are")
    add = declare("compare", comparing.compare, "show how session B differs from session A",
                  "a", "b")
    add("--json", **as_json)
    add = declare("copy", comparing.copy, "copy a session", "source", "target")
    add("--replace", **replace)
    add = declare("export", export, "save a session's snapshot", "session")
    add("file", metavar="FILE", help="- for standard output")
    add = declare("import", import_, "make a session from a snapshot", "session")
    add("file", metavar="FILE", help="- for standard input")
    add("--replace", **replace)
    declare("delete", delete, "remove a session and all that it has learned", "session")
    migrate.declare(command("migrate", "copy every session to another daemon, and verify it"))
