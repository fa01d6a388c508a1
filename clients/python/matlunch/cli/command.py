"""The flags that commands share."""
from __future__ import annotations

import argparse
import csv
import re

from .. import Client, Error
from .terminal import Failure, Status


def span(text: str) -> range | None:
    """"7" or "3-8" as the numbers that it covers."""
    match = re.fullmatch(r"(\d{1,15})(?:-(\d{1,15}))?", text)
    return (range(int(match[1]), int(match[2] or match[1]) + 1) or None) if match else None


def names(text: str) -> list[str]:
    cells: list[str] = next(csv.reader([" ".join(text.split())], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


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


def connect(flags: argparse.Namespace) -> Client:
    try:
        return Client(flags.host, flags.port, socket=flags.socket, token_file=flags.token_file,
                      tls=flags.tls, ca_file=flags.ca_file, timeout=flags.timeout,
                      retry=getattr(flags, "retry", 0))
    except Error as error:
        raise Failure(Status.USAGE, error.message) from None
