"""matlunch merge, compare and copy."""
from __future__ import annotations

import json
import math
import sys
from argparse import Namespace
from typing import Any

from .. import Client, Error, Session
from ..wire import plain
from .terminal import Failure, Status, print_pairs, say, show

NAMED_FEATURES = 4   # at most, for each direction
NAMED_WEIGHT = 0.9   # or fewer, once they hold this share of it


def merge(client: Client, flags: Namespace) -> None:
    names = [flags.target, *flags.sources]
    for name in names:
        if names.count(name) > 1:
            raise Failure(Status.USAGE, f"session {name} is named twice, and its trials would "
                                        "count twice")
    for name in flags.sources:  # so that a misspelt one is found before any is merged
        client.stats(name)
    try:
        target = client.open(flags.target, want=[])
    except Error as error:
        if error.code == "not_found":
            error.message = (f"there is no session {flags.target}; make it from the first source "
                             "with `matlunch copy`, and merge the others")
        raise
    for index, name in enumerate(flags.sources):
        try:
            before, after = target.t, target.merge(name).t
        except Error as error:
            error.message = f"cannot merge session {name}: {error.message}"
            if index:
                error.message += ". Leave out those before it when you run this again"
            raise
        say(f"merged session {name}: {after - before:,} trials; {flags.target} has {after:,}")


def compare(client: Client, flags: Namespace) -> None:
    session = client.open(flags.a, want=[])
    reply = session.compare(flags.b)
    features = session.config.get("features")
    if flags.json:
        print(json.dumps({**reply, "features": features}, default=plain))
        return
    pairs: list[tuple[str, Any]] = [("fidelity", f"{reply['fidelity']:.6g}")]
    if reply.frechet is not None:
        pairs.append(("frechet", reply.frechet))
        pairs += mean_shift(session, client.open(flags.b, want=[]), reply.frechet)
    for number, (change, direction) in enumerate(zip(reply["changes"], reply["directions"]), 1):
        pairs.append((f"change {number}", f"{100 * change:+.3g}% of the variance, along "
                                          f"{heaviest(direction, features)}"))
    print_pairs(pairs, sys.stdout)


def mean_shift(ours: Session, theirs: Session, frechet: float) -> list[tuple[str, Any]]:
    """The part of the Fréchet distance that the changes of variance do not show."""
    features, others = ours.config.get("features"), theirs.config.get("features")
    order = [others.index(name) for name in features] if features and others else slice(None)
    shift = theirs.predict("mean")["mean"][order] - ours.predict("mean")["mean"]
    shift /= ours.config.get("scale") or 1
    size = math.hypot(*shift)
    if not (size and frechet):
        return []
    return [("mean shift", f"{min(size * size / frechet, 1):.1%} of frechet, along "
                           f"{heaviest(shift / size, features)}")]


def heaviest(direction: Any, features: list[str] | None) -> str:
    """The features that weigh most in a unit vector, with their entries."""
    named: list[str] = []
    weight = 0.0
    for index in (-abs(direction)).argsort(kind="stable")[:NAMED_FEATURES]:
        if weight < NAMED_WEIGHT:
            name = features[index] if features else f"#{index + 1}"
            named.append(f"{show(name)} {direction[index]:+.2f}")
            weight += abs(direction[index]) ** 2
    return ", ".join(named) + (", ..." if weight < NAMED_WEIGHT else "")


def copy(client: Client, flags: Namespace) -> None:
    try:
        session = client.copy(flags.source, flags.target, flags.replace)
    except Error as error:
        if error.code == "conflict" and not flags.replace:
            error.message += "; pass --replace to swap it for the copy"
        raise
    say(f"copied session {flags.source} to {session.name}: {session.t:,} trials")
