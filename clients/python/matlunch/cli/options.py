"""The commands and their flags."""
from __future__ import annotations

import argparse
import csv
import io
import re
from typing import NoReturn

from .. import __version__
from .terminal import Failure, Status

SETTINGS = ("learner", "space", "k", "eta", "horizon", "budget", "half_life", "center", "seed")
STATUSES = """exit status: 0 done, 1 the daemon refused a request, 2 wrong flags, 3 a file cannot be
read or written, 4 the daemon or its storage is unavailable, 5 the session conflicts with the
command, 6 no such session, 7 no or wrong token, 130 interrupted, 141 the output pipe closed"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure(Status.USAGE, f"{message} (see {self.prog} --help)")


def span(text: str) -> range | None:
    """"7" or "3-8" as the numbers that it covers."""
    match = re.fullmatch(r"(\d{1,15})(?:-(\d{1,15}))?", text)
    return (range(int(match[1]), int(match[2] or match[1]) + 1) or None) if match else None


def names(text: str) -> list[str]:
    cells: list[str] = next(csv.reader([" ".join(text.split())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def lines(text: str) -> list[range]:
    spans = [span(name) for name in names(text)]
    if not all(spans):
        raise argparse.ArgumentTypeError("give line numbers, such as 1-3,7")
    return [each for each in spans if each]


def delimiter(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, or tab or space")
    return text


def encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text} is not a known text encoding") from None
    return text


def add_connection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the daemon").add_argument
    add("--host", help="default: $MATLUNCH_HOST or 127.0.0.1")
    add("--port", type=int, metavar="N", help="default: $MATLUNCH_PORT or 7070")
    add("--socket", metavar="PATH", help="a Unix socket; default: $MATLUNCH_SOCKET")
    add("--token-file", metavar="FILE", help="default: the token in $MATLUNCH_TOKEN")
    add("--tls", action="store_true", help="speak TLS to a proxy, and verify its certificate")
    add("--ca-file", metavar="FILE", help="the certificates to trust; implies --tls")
    add("--timeout", type=float, default=300, metavar="SECONDS",
        help="silence that counts as a lost connection (300)")


def add_destination(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the daemon that gets the copies")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--to-port", type=int, metavar="N")
    add("--to-socket", metavar="PATH", help="a Unix socket")
    add = group.add_argument
    add("--to-host", metavar="HOST", help="default: 127.0.0.1")
    add("--to-token-file", metavar="FILE", help="default: the token in $MATLUNCH_TOKEN")
    add("--to-tls", action="store_true", help="speak TLS to a proxy, and verify its certificate")
    add("--to-ca-file", metavar="FILE", help="the certificates to trust; implies --to-tls")


def add_stream(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CSV, JSON Lines or .npy, gzipped or not, "
                        "with one trial a row; - for standard input")

    add = parser.add_argument_group("the learner").add_argument
    add("--learner", metavar="NAME", help="laplace, kt, last-step-minimax, shtarkov, hedge, ftl, "
        "minimax, fpl, fpl-fixed, sketch, pca, eg or winnow")
    add("--space", choices=("real", "complex", "classical"), help="default: real")
    add("--k", type=int, metavar="N", help="components to keep (1)")
    add("--eta", type=float, metavar="RATE", help="a fixed learning rate; default: self-tuned")
    add("--horizon", type=int, metavar="N", help="tune for this many trials")
    add("--budget", type=float, metavar="LOSS", help="tune for this bound on the best loss")
    add("--half-life", type=float, metavar="TRIALS", help="forget: a trial this old counts half")
    add("--center", action=argparse.BooleanOptionalAction,
        help="subtract the running mean; on by default for pca")
    add("--seed", type=int, metavar="N", help="decides the learner's draws; default: random")

    group = parser.add_argument_group("the session")
    group.add_argument("--session", metavar="NAME", help="default: a new one")
    add = group.add_mutually_exclusive_group().add_argument
    add("--resume", action="store_true", help="skip as many rows as the session has trials")
    add("--append", action="store_true", help="learn every row, on top of the session's trials")
    add("--shared", action="store_true", help="as --append, while other clients write to it too")
    add("--score-only", action="store_true", help="score the rows and learn nothing")
    group.add_argument("--retry", type=float, default=30, metavar="SECONDS",
                       help="how long to keep trying if the daemon goes away (30)")

    add = parser.add_argument_group(
        "the file", "COL is a column's name, its number from 1, or a range like 3-8.").add_argument
    add("--columns", type=names, action="extend", default=[], metavar="COL,...",
        help="use only these")
    add("--ignore", type=names, action="extend", default=[], metavar="COL,...",
        help="leave these out, but copy them to --output")
    add("--target", metavar="COL", help="the label y, for eg and winnow")
    add("--as", dest="member", choices=("x", "loss", "matrix"),
        help="what a row is: a vector x, a loss, or a matrix instance for eg")
    add("--skip-incomplete", action="store_true", help="leave out rows with a missing value")
    add("--absent-experts", action="store_true",
        help="classical eg: a missing value is an expert that gave no forecast")
    add("--drop-lines", type=lines, action="extend", default=[], metavar="N,...",
        help="leave out these lines, such as 1-3,7")
    add("--header", action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns, where that is unclear")
    add("--delimiter", type=delimiter, metavar="CHAR", help="default: tab, semicolon or comma")
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where that is unclear")
    add("--encoding", type=encoding, default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--format", choices=("csv", "jsonl", "npy"), help="default: told by the first bytes")

    add = parser.add_argument_group("the results").add_argument
    add("--want", type=names, action="extend", metavar="FIELD,...",
        help="density, direction, eigenvalues, components, variances, subspace, weights, choice, "
        "distance, contributions")
    add("--json", action="store_true", help="print each reply as a line")
    add("--output", metavar="FILE", help="write a CSV of each row's results; - for standard output")
    add("--plot", metavar="FILE", help="draw the regret and the spectrum, as .png, .svg or .pdf")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = Parser(prog="matlunch", description="The command line for matlunchd, a daemon for "
                    "online learning with matrices.", epilog=STATUSES, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"matlunch {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, epilog=STATUSES,
                                   allow_abbrev=False)

    add_stream(command("stream", "learn from a file or a pipe, one trial a row"))
    listing = command("list", "list the sessions")
    stats = command("stats", "show a session's settings and totals")
    export = command("export", "save a session's snapshot")
    restore = command("import", "make a session from a snapshot")
    delete = command("delete", "remove a session and all that it has learned")
    add_destination(command("migrate", "copy every session to another daemon, and verify it"))
    for each in (stats, export, restore, delete):
        each.add_argument("session", metavar="SESSION")
    for each in (listing, stats):
        each.add_argument("--json", action="store_true", help="print JSON")
    export.add_argument("file", metavar="FILE", help="- for standard output")
    restore.add_argument("file", metavar="FILE", help="- for standard input")
    for each in commands.choices.values():
        add_connection(each)
    flags, unknown = parser.parse_known_args(arguments)
    if unknown:
        commands.choices[flags.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    return flags
