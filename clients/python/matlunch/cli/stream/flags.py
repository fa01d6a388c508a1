"""The flags of matlunch stream, and which of them go together."""
from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any, Callable

from ... import Client
from ..command import names
from ..files import inherited, same_file
from ..reading.flags import add_file_flags
from ..terminal import Failure, Status, say
from .vocabulary import FIELDS, SETTINGS, Setting, of_trial

ON_A_SESSION = ("resume", "append", "shared", "score_only")
CLASHES = {
    "local": (*ON_A_SESSION, "host", "port", "socket", "token_file", "tls", "ca_file"),
    "standardize": ("scale",),
    "delay": (*ON_A_SESSION, "key", "batch"),
    "key": ("resume", "shared", "score_only", "batch"),
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 1 << 31):
            raise ArgumentTypeError(f"give a number of rows, {least} or more")
        return int(text)
    return count


def add_setting(add: Callable[..., object], setting: Setting) -> None:
    reading: dict[str, Any] = (
        {"choices": setting.kind} if isinstance(setting.kind, tuple) else
        {"action": BooleanOptionalAction} if setting.kind is bool else
        {"type": setting.kind, "metavar": setting.metavar})
    add(flag(setting.name), help=setting.help, **reading)


def declare(parser: ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument_group("the learner").add_argument
    for setting in SETTINGS:
        add_setting(add, setting)
    add("--standardize", action="store_true",
        help="divide each column by its standard deviation, for sensors in mixed units")

    group = parser.add_argument_group("the session")
    group.add_argument("--session", metavar="NAME", help="default: a new one")
    add = group.add_mutually_exclusive_group().add_argument
    add("--resume", action="store_true", help="go on after the rows that the session has learned")
    add("--append", action="store_true", help="learn every row, on top of the session's trials")
    add("--shared", action="store_true", help="as --append, while other clients write to it too")
    add("--score-only", action="store_true", help="score the rows and learn nothing")
    add = group.add_argument
    add("--local", action="store_true", help="start a private daemon, which stores nothing")
    add("--retry", type=float, default=30, metavar="SECONDS",
        help="how long to keep trying if the daemon goes away (30)")

    add_file_flags(parser)

    add = parser.add_argument_group("the rows").add_argument
    add("--as", dest="member", choices=("x", "loss", "matrix"),
        help="what a row is: a vector x, a loss, or a matrix instance for eg")
    add("--batch", type=count_from(1), default=1, metavar="ROWS",
        help="send this many rows a round, which is much faster (1)")
    add("--outliers", choices=("stop", "skip", "learn"), default="stop",
        help="what to do with a row 100 times as far out as any before it (stop)")
    add("--absent-experts", action="store_true",
        help="classical eg: a missing value is an expert that gave no forecast")
    add("--delay", type=count_from(0), metavar="ROWS",
        help="blend: backtest with outcomes that come this many rows late")
    add("--key", metavar="COL", help="blend: name each forecast by this column, and learn its "
        "outcome in the first run that finds one")
    add("--new-keys", action="store_true",
        help="with --key: take every unknown key as new, even if its row seems learned")

    add = parser.add_argument_group("the results").add_argument
    add("--want", type=names, action="extend", metavar="FIELD,...", help=", ".join(FIELDS))
    add("--json", action="store_true", help="print each reply as a line")
    add("--output", metavar="FILE", help="write a CSV of each row's results; - for standard output")
    add("--plot", metavar="FILE", help="draw the run, as .png, .svg or .pdf")
    add("--fail-on-alarm", action="store_true",
        help=f"monitor: exit with status {Status.ALARM:d} if any row was in alarm")


def is_given(flags: Namespace, name: str) -> bool:
    return bool(flags.batch > 1 if name == "batch" else getattr(flags, name))


def takes_stdout(flags: Namespace) -> bool:
    return bool(flags.json or (flags.output and inherited(flags.output) == 1))


def check(flags: Namespace) -> None:
    def refuse(message: str) -> Failure:
        return Failure(Status.USAGE, message)

    for one, others in CLASHES.items():
        for other in others:
            if is_given(flags, one) and is_given(flags, other):
                raise refuse(f"{flag(one)} does not go with {flag(other)}")
    if flags.session is None and any(is_given(flags, name) for name in ON_A_SESSION):
        raise refuse("--resume, --append, --shared and --score-only need --session")
    if flags.new_keys and not flags.key:
        raise refuse("--new-keys needs --key")
    if flags.learner is None and (flags.session is None or flags.local):
        raise refuse("choose a learner, such as --learner monitor, blend or pca")
    if flags.json and flags.output and inherited(flags.output) == 1:
        raise refuse(f"--json and --output {flags.output} would both write to standard output")
    if flags.plot and not flags.plot.lower().endswith((".png", ".svg", ".pdf")):
        raise refuse("the name after --plot must end in .png, .svg or .pdf")
    if (fields := of_trial(flags.want)) and not (flags.json or flags.output):
        say(f"each row has its own {' and '.join(fields)}; pass --output or --json to see them")
    in_use = [0 if flags.file == "-" else flags.file, flags.token_file, flags.ca_file]
    for path in [path for path in (flags.output, flags.plot) if path]:
        if any(other is not None and same_file(1 if path == "-" else path, other)
               for other in in_use):
            raise refuse(f"{path} is a file that this command already uses; choose another")
        in_use.append(path)


def run(client: Client, flags: Namespace) -> None:
    from ... import local
    from .run import stream

    check(flags)
    with local() if flags.local else client as daemon:
        stream(daemon, flags)
