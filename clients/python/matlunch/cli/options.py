"""Gathers the commands into one parser."""
from __future__ import annotations

import argparse
import os
import re
from typing import Any, NoReturn

from .. import __version__
from .command import add_connection
from .reading.flags import add_file_flags
from .stream import flags as stream_flags
from .terminal import Failure, Status

STATUSES = """exit status: 0 done, 1 the daemon refused a request, 2 wrong flags, 3 a file cannot be
read or written, 4 the daemon or its storage is unavailable, 5 the session conflicts with the
command, 6 no such session, 7 not authorized, 8 an alarm, 130 interrupted, 141 the output pipe
closed"""


class Formatter(argparse.HelpFormatter):
    """Given no width, argparse imports shutil for one, which takes a tenth of the start."""

    def __init__(self, prog: str) -> None:
        columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
        super().__init__(prog, width=(columns or 80) - 2)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(epilog=STATUSES, allow_abbrev=False, formatter_class=Formatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise Failure(Status.USAGE, f"{message} (see {self.prog} --help)")


def inspect(_client: None, flags: argparse.Namespace) -> None:
    from .reading.inspect import run
    run(flags)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="matlunch", description="The command line for matlunchd, a daemon for "
                    "online learning with matrices.")
    parser.add_argument("--version", action="version", version=f"matlunch {__version__}")
    parsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return parsers.add_parser(name, help=purpose, description=purpose)

    stream_flags.declare(command("stream", "learn from a file or a pipe, one trial a row"))
    if arguments[:1] != ["stream"]:  # which starts sooner without the others
        from . import sessions
        sessions.add_commands(command)
        add_file_flags(command("inspect", "show how a file would be read; needs no daemon"))
    for name, each in parsers.choices.items():
        if name == "inspect":
            each.set_defaults(run=inspect)
        else:
            add_connection(each)
    # argparse would take the -9999,-200 after --missing for a flag.
    flags, unknown = parser.parse_known_args([
        f" {word}" if before == "--missing" and re.match(r"-[\d.]", word) else word
        for before, word in zip(["", *arguments], arguments)])
    if unknown:
        parsers.choices[flags.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    return flags
