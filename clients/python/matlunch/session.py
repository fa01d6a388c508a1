"""One learner on the daemon."""
from __future__ import annotations

import functools
import itertools
import math
from collections import deque
from collections.abc import Mapping, Sized
from typing import Any, Generator, Iterable, Iterator, NamedTuple, Union

from .connection import Connection
from .link import Kind, Link
from .pipeline import pipeline
from .wire import Error, Reply, Request, encode, encode_array, encode_members, with_arrays

Want = Union[str, Iterable[str], None]


class Trial(NamedTuple):
    """One item of a stream, for when a vector alone will not do. Session.update has the members."""

    x: Any = None
    y: Any = None
    loss: Any = None
    matrix: Any = None
    outcome: int | str | None = None


def fields(want: Want) -> list[str] | None:
    return None if want is None else [want] if isinstance(want, str) else list(want)


def predictable(want: list[str] | None) -> list[str]:
    """Those of the fields that describe the prediction rather than a trial."""
    return [field for field in want or [] if field not in ("distance", "contributions")]


def _labelled(trials: Iterable[Trial], labels: Iterable[Any]) -> Iterator[Trial]:
    ended: Any = object()
    for trial, y in itertools.zip_longest(trials, labels, fillvalue=ended):
        if trial is ended or y is ended:
            raise Error("bad_request", f"the {'labels' if y is ended else 'trials'} ran out first; "
                                       "give one label for each trial")
        yield Trial(trial.x, y, trial.loss, trial.matrix, trial.outcome)


def _check_identity(name: str, seed: int, connection: Connection) -> None:
    """A session made anew under the same name shows itself by its random seed."""
    reply = connection.ask(encode("open", session=name, want=[]))
    if reply["config"]["seed"] != seed:
        raise Error("conflict", f"session {name} was deleted and made anew; open it again", reply.t)


class Session:
    """One learner on the daemon, made by Client.open.

        session.update(x)                   # learn one trial
        session.learn(rows)                 # learn many, pipelined
        for reply in session.stream(rows):  # the same, with each trial's reply
            ...
        session.score(x).loss               # try one without learning it
        session.predict("density").density  # the current prediction

    `want` names the fields to return (see Reply). None gives the session's default, and [] the
    totals alone, which is fastest.

    A session reconnects by itself and learns each trial exactly once, or raises Error. It has a
    connection of its own: use it from one thread at a time.

    name      the session's name
    config    every setting in force
    takes     the members that its trials may have, among x, outcome, loss, matrix and y
    created   whether Client.open made it, rather than resumed it
    """

    def __init__(self, link: Link, opened: Reply, shared: bool) -> None:
        self.name: str = opened["session"]
        self.config: dict[str, Any] = opened["config"]
        self.takes: list[str] = opened["takes"]
        self.created: bool = opened["created"]
        self._link = link
        self._updates = Kind.ONCE if shared else Kind.COUNTED
        link.t = opened.t
        link.on_connect = functools.partial(_check_identity, self.name, self.config["seed"])

    def __repr__(self) -> str:
        return f"<Session {self.name!r}: {self.config['learner']}, n = {self.config['n']}>"

    def __enter__(self) -> Session:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(wait=not isinstance(error, KeyboardInterrupt))

    def close(self, wait: bool = True) -> None:
        """Releases the connection, after waiting for trials in flight. Any later call reopens it.

        The session stays on the daemon; Client.delete removes it.
        """
        try:
            if wait:
                self._link.settle()
        finally:
            self._link.close()

    @property
    def t(self) -> int:
        """The number of trials learned, once those in flight have been answered."""
        if self._updates is Kind.ONCE:
            return self.refresh()
        self._link.settle()
        return self._link.t

    def refresh(self) -> int:
        """Asks the daemon for its count of trials, goes on from there, and returns it.

        Call it to find out what happened after a "connection" or "storage" Error, or to accept
        another writer's trials after a "conflict".
        """
        self._link.t = self.predict([]).t
        return self._link.t

    def update(self, x: Any = None, y: Any = None, *, loss: Any = None, matrix: Any = None,
               outcome: int | str | None = None, want: Want = None) -> Reply:
        """Learns one trial. Returns its loss, the totals and the next prediction.

        x         a vector, real or complex, or a mapping from feature name to number.
                  For classical eg, NaN or None marks an absent expert.
        y         the label, for eg and winnow
        loss      in place of x: a symmetric or Hermitian loss matrix; classical: a vector
        matrix    in place of x: a symmetric or Hermitian instance for eg
        outcome   in place of x: an index or a feature's name, for log-loss learners

        If the reply is `lost`, it still has the totals and the prediction, but not `loss`.
        """
        want = fields(want)
        request = self._encode(self._head("update", want), Trial(x, y, loss, matrix, outcome))
        reply = with_arrays(self._link.call(request, self._updates))
        if reply.get("lost"):
            reply.update(self.predict(predictable(self.config["want"] if want is None else want)))
        return reply

    def score(self, x: Any = None, y: Any = None, *, loss: Any = None, matrix: Any = None,
              outcome: int | str | None = None, want: Want = None) -> Reply:
        """Returns the `loss` and `forecast` that update would, and learns nothing.

        `y` may be left out, to get a forecast alone. `want` defaults to [].
        """
        trial = Trial(x, y, loss, matrix, outcome)
        return with_arrays(self._link.call(self._encode(self._head("score", want), trial)))

    def predict(self, want: Want = None) -> Reply:
        """Returns the totals and the current prediction."""
        return with_arrays(self._link.call(Request(self._head("predict", want))))

    def stats(self) -> Reply:
        """Returns the totals, `config`, `comparator`, `memory` and a `history` of the regret."""
        return self._link.call(encode("stats", session=self.name))

    def stream(self, trials: Iterable[Any], y: Iterable[Any] | None = None, *, want: Want = None,
               learn: bool = True, live: bool | None = None) -> Generator[Reply, None, None]:
        """Yields one reply per trial, in order, with up to 1,000 trials or 32 MiB in flight.

        trials    any iterable of vectors (such as a 2-D array), mappings or Trial objects, or a
                  pandas DataFrame
        y         their labels, for eg and winnow
        learn     False scores the trials and learns nothing
        live      whether the source may block. If so it is read in another thread, and replies
                  never wait for the next item. By default, whatever has no len() is live. Pass
                  False for a source that is tied to this thread, such as a SQLite cursor.

        Nothing happens until you iterate. A refused trial raises Error after the replies before
        it, and nothing behind it is learned (unless the session is shared). An exception from the
        source is raised in the same way.

        The stream runs ahead of its replies. If you leave it early, the trials learned are the
        first ones of the source, and `t` tells how many; a few more may have been read from it.
        """
        if isinstance(trials, str | Mapping):
            raise Error("bad_request", f"the trials are a {type(trials).__name__}; give rows, such "
                                       "as a 2-D array. `matlunch stream` reads files")
        if live is None:
            live = not (isinstance(trials, Sized) and (y is None or isinstance(y, Sized)))
        if isinstance(trials, Sized) and isinstance(y, Sized) and len(trials) != len(y):
            raise Error("bad_request", f"{len(trials)} trials have {len(y)} labels")
        requests = self._encode_all(self._head("update" if learn else "score", want), trials, y)
        return pipeline(self._link, requests, self._updates if learn else Kind.REPEATABLE, live)

    def learn(self, trials: Iterable[Any], y: Iterable[Any] | None = None, *,
              want: Want = None) -> Reply:
        """Learns all the trials, as stream does. Returns the final totals and prediction."""
        if want := fields(want):
            self.predict(want)  # a wrong field must be refused before anything is learned
        deque(self.stream(trials, y, want=[]), maxlen=0)
        return self.predict(want)

    def _head(self, op: str, want: Want) -> bytes:
        return encode(op, session=self.name, want=fields(want), binary=True).head

    def _encode_all(self, head: bytes, items: Iterable[Any],
                    labels: Iterable[Any] | None) -> Iterator[Request]:
        if hasattr(items, "iterrows"):  # a DataFrame would yield its columns' names
            items = (row for _, row in items.iterrows())
        trials: Iterator[Trial] = (item if isinstance(item, Trial) else Trial(item)
                                   for item in items)
        if labels is not None:
            trials = _labelled(trials, labels)
        return (self._encode(head, trial) for trial in trials)

    def _encode(self, head: bytes, trial: Trial) -> Request:
        x, y, loss, matrix, outcome = trial
        if (x is None) + (loss is None) + (matrix is None) + (outcome is None) != 3:
            raise Error("bad_request", "a trial is exactly one of x, loss, matrix and outcome")
        if type(y) is float and math.isfinite(y):
            head += b',"y":%a' % y
        elif y is not None:
            head += encode_members(y=y)
        if outcome is not None:
            return Request(head + encode_members(outcome=outcome))
        n = self.config["n"]
        member, values = (("x", x) if x is not None else
                          ("loss", loss) if loss is not None else ("matrix", matrix))
        if member == "x" or self.config["space"] == "classical":
            array = encode_array(member, self._in_order(values), (n,))
        else:
            array = encode_array(member, values, (n, n))
        return Request(head + array.head, array.attachment)

    def _in_order(self, values: Any) -> Any:
        """Puts named values, such as a dict or a pandas Series, in the order of the features."""
        if not hasattr(values, "keys"):
            return values
        names, features = list(values.keys()), self.config.get("features")
        if not isinstance(values, Mapping) and not (features and isinstance(names[0], str)):
            return values
        if not features:
            raise Error("bad_request", f"session {self.name} has no features; give a vector")
        for problem, odd in (("unknown", set(names) - set(features)),
                             ("missing", set(features) - set(names))):
            if odd:
                raise Error("bad_request", f"feature {min(odd, key=str)!r} is {problem}; "
                                           "the session's are in its config['features']")
        return [values[name] for name in features]
