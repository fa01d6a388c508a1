"""One learner on the daemon."""
from __future__ import annotations

import functools
import operator
from collections.abc import Mapping, Sized
from typing import Any, Callable, Generator, Iterable, Literal, TypeVar, Union

from .binding import Binding
from .feed import Encode, Feed, forget_dead_sources
from .layout import Layout, Mismatch, aligned_labels, is_frame
from .link import Call, Kind, Link
from .pipeline import Pipeline, Plan, Stream
from .trials import Cursor, Part, Trial, encode_label, encode_trial, rearranged
from .wire import TRIAL_FIELDS, Error, Reply, Request, encode, with_arrays

Want = Union[str, Iterable[str], None]
Outliers = Literal["raise", "skip", "learn"]
T = TypeVar("T")


def fields(want: Want) -> list[str] | None:
    """One name or several, as a list of text."""
    return None if want is None else [want] if isinstance(want, str) else list(map(str, want))


def predictable(want: list[str] | None) -> list[str]:
    """Those of the fields that describe the prediction rather than a trial."""
    return [field for field in want or [] if field not in TRIAL_FIELDS]


class Session:
    """One learner on the daemon, made by Client.open.

        session.update(x)                   # learn one trial, or a block of rows
        session.learn(rows)                 # learn many, pipelined
        for reply in session.stream(rows):  # the same, with each trial's reply
            ...
        session.score(x).loss               # try one without learning it
        session.predict("density").density  # the current prediction

    `want` names the fields to return (see Reply). None gives the session's default, and [] the
    totals alone, which is fastest.

    A session reconnects by itself and learns each trial exactly once, or raises Error. It has a
    connection of its own, and makes another after a fork: use it from one thread at a time.

    If someone else replaces or amends the session, this object follows it. Only two things then
    raise "conflict", until `refresh`: a numbered write, and an unlabelled row if the features
    have changed.

    name      the session's name
    created   whether Client.open made it, rather than resumed it
    """

    def __init__(self, link: Link, opened: Reply, shared: bool, layout: Layout | None) -> None:
        self.name: str = opened["session"]
        self.created: bool = opened["created"]
        self._link = link
        self._binding = Binding(link, opened, layout)
        self._writes = Kind.ONCE if shared else Kind.COUNTED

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
            forget_dead_sources()

    @property
    def config(self) -> dict[str, Any]:
        """Every setting in force."""
        return self._binding.config

    @property
    def takes(self) -> list[str]:
        """The members that its trials may have, among x, outcome, loss, matrix and y."""
        return self._binding.takes

    @property
    def instance(self) -> str:
        """Changes when the session is made anew, replaced or amended."""
        return self._binding.instance

    @property
    def cursor(self) -> str | None:
        """The cursor of the last trial that had one, as of `open`, `refresh` or the last reply."""
        return self._binding.cursor

    @property
    def t(self) -> int:
        """The number of trials learned, once those in flight have been answered."""
        if self._writes is Kind.ONCE:
            return self.predict([]).t
        self._link.settle()
        return self._link.t

    def refresh(self) -> int:
        """Goes on from the session as the daemon now has it, and returns its count of trials.

        Call it to find out what happened after a "connection" or "storage" Error, or to accept
        another client's changes after a "conflict".
        """
        self._binding.accept(self._binding.reopen())
        return self._link.t

    # ---- Trials ----

    def update(self, x: Any = None, y: Any = None, *, loss: Any = None, matrix: Any = None,
               outcome: int | str | None = None, want: Want = None, cursor: Cursor = None,
               force: bool = False) -> Reply:
        """Learns one trial. Returns its loss, the totals and the next prediction.

        x         a vector, real or complex, or a mapping or Series from feature name to number.
                  NaN, None and pandas.NA mark an absent expert, or a monitor's silent sensor.
                  A 2-D array or a DataFrame is a block: its rows are learned in one round, all or
                  none. Only a block too large for the daemon takes several.
        y         the label, for eg, winnow and blend
        loss      in place of x: a symmetric or Hermitian loss matrix; classical: a vector
        matrix    in place of x: a symmetric or Hermitian instance for eg
        outcome   in place of x: an index or a feature's name, for log-loss learners
        cursor    up to 128 bytes of text to store with the trial, such as its place in a file; or
                  a function that makes it from the count that the session will then have
        force     learn it even if it is an outlier

        If the reply is `lost`, it still has the totals and the prediction, but not `loss`.
        """
        want = fields(want)
        trial = Trial(x, y, loss, matrix, outcome, cursor, force)
        return self._completed(self._play(trial, Plan(self._writes, want)), want)

    def score(self, x: Any = None, y: Any = None, *, loss: Any = None, matrix: Any = None,
              outcome: int | str | None = None, want: Want = None) -> Reply:
        """Returns the `loss` and `forecast` that update would, and learns nothing.

        `y` may be left out, to get a forecast alone. `want` defaults to [].
        """
        return self._play(Trial(x, y, loss, matrix, outcome), Plan(Kind.REPEATABLE, fields(want)))

    def predict(self, want: Want = None, *, arrays: bool = True) -> Reply:
        """Returns the totals and the current prediction.

        arrays    False leaves the fields as the protocol's JSON has them, and NumPy unimported
        """
        return self._ask("predict", want=fields(want), binary=arrays or None)

    def stats(self) -> Reply:
        """Returns the totals, `config`, `comparator`, `memory` and a `history` of the regret.

        A monitor adds its `alarms`, and a blend `pending`, `mean_loss`, `experts` and
        `best_expert`.
        """
        return self._link.call(encode("stats", session=self.name))

    def stream(self, trials: Iterable[Any], y: Iterable[Any] | None = None, *, want: Want = None,
               learn: bool = True, live: bool | None = None, batch: int | None = None,
               outliers: Outliers = "raise") -> Stream:
        """Yields one reply per trial or block, in order, with up to 1,000 or 32 MiB in flight.

        trials    a 2-D array or a DataFrame, or any iterable of what update takes as x, or of
                  Trial objects
        y         their labels. A Series is matched with a DataFrame by their indexes.
        learn     False scores the trials and learns nothing
        live      whether the source may block. If so it is read in another thread, and replies
                  never wait for the next item. By default, whatever has no len() is live. Pass
                  False for a source that is tied to this thread, such as a SQLite cursor.
        batch     send the rows in blocks of this many, each one round
        outliers  "raise"; "learn" them like any row; or "skip" them, which gives up after 20 in a
                  row. A skipped row is in its reply's `skipped`, and has NaN in a block's fields.

        Nothing happens until you iterate. A refused trial raises Error after the replies before
        it, and nothing behind it is learned. An exception from the source is raised likewise.

        The stream runs ahead of its replies. If you leave it early, the trials learned are the
        first ones of the source, and `t` tells how many. Another stream of the same iterator goes
        on from the first trial that you had no reply to, or from the one after a refused row.
        """
        if isinstance(trials, str | Mapping):
            raise Error("bad_request", f"the trials are a {type(trials).__name__}; give rows, such "
                                       "as a 2-D array. `matlunch stream` reads files")
        if outliers not in ("raise", "skip", "learn"):
            raise Error("bad_request", f'outliers is {outliers!r}; give "raise", "skip" or "learn"')
        size = _batch_size(batch)
        if size > 1 and y is not None:
            raise Error("bad_request", "a block of rows takes no labels; leave out batch")
        if live is None:
            live = not (isinstance(trials, Sized) and (y is None or isinstance(y, Sized)))
        if isinstance(trials, Sized) and isinstance(y, Sized) and len(trials) != len(y):
            raise Error("bad_request", f"{len(trials)} trials have {len(y)} labels")
        plan = Plan(self._writes if learn else Kind.REPEATABLE, fields(want), outliers)
        pipeline = Pipeline(self._binding, plan)
        return Stream(pipeline, self._replies(pipeline, trials, aligned_labels(trials, y),
                                              size, live))

    def learn(self, trials: Iterable[Any], y: Iterable[Any] | None = None, *, want: Want = None,
              live: bool | None = None, batch: int | None = None,
              outliers: Outliers = "raise") -> Reply:
        """Learns all the trials, as stream does. Returns the final totals and prediction.

        With outliers="skip", `skipped` lists the rows left out, by their index from 0.
        """
        if want := fields(want):
            self.predict(want)  # a wrong field must be refused before anything is learned
        stream = self.stream(trials, y, want=[], live=live, batch=batch, outliers=outliers)
        for _ in stream:
            pass
        final = self.predict(want)
        if outliers == "skip":
            final["skipped"] = stream.skipped
        return final

    # ---- Monitors and blends ----

    def rebaseline(self) -> Reply:
        """Starts a monitor's baseline afresh, as after a repair. Its name and `t` stay."""
        return self._ask("rebaseline")

    def forecast(self, key: str, x: Any, *, want: Want = None) -> Reply:
        """Returns a blend's `forecast` for x, and keeps it under `key` until `observe`.

        The same key and x give the same forecast again. Another x, or a key that has been
        observed, is a "conflict". An expert that is NaN, None or left out by name is absent.
        """
        def request() -> Call:
            part = self._encoded(lambda: encode_trial(self._binding.layout, Trial(x)))
            if part.rows is not None:
                raise Error("bad_request", f"x has shape {part.shape}; a key takes one row")
            head = self._binding.request("forecast", key=key, want=fields(want), binary=True).head
            return Call(rearranged(self._binding.layout, part).request(head))

        return self._perform(request)

    def observe(self, key: str, y: float | None, *, want: Want = None,
                cursor: str | None = None) -> Reply:
        """Learns the outcome of the forecast under `key`, as one trial. None drops the key.

        A key that is unknown or already observed is "not_found". As from update, a `lost` reply
        has no `loss`.
        """
        want, calls, label = fields(want), list[Call](), encode_label(y)

        def request() -> Call:
            asked = self._binding.request("observe", key=key, cursor=cursor, want=want, binary=True)
            calls.append(Call(Request(asked.head + label)))
            return calls[-1]

        try:
            reply = self._perform(request)
        except Error as error:
            # An earlier copy that went unanswered explains it, if the count agrees.
            if error.code != "not_found" or not any(call.doubts for call in calls):
                raise
            reply = Reply(self.predict(predictable(want)), lost=True)
            if reply.t == self._link.t and not label.endswith(b"null"):
                raise
        self._link.t = reply.t
        self._binding.cursor = self.cursor if cursor is None else cursor
        return reply

    def amend(self, add: Want = None, retire: Want = None) -> Reply:
        """Adds experts to a blend and retires others, by name. `config` then has the new order."""
        reply = self._ask("amend", add=fields(add), retire=fields(retire))
        self._binding.accept(reply)
        return reply

    # ---- Two sessions ----

    def export(self) -> bytes:
        """Returns a snapshot, which any daemon can import."""
        return self._snapshot(self)[0]

    def merge(self, other: Session | str | bytes) -> Reply:
        """Adds the other's trials to this session, as if it had learned them. Returns the totals.

        other     a session on any daemon, the name of one on this daemon, or a snapshot
        """
        snapshot, trials = self._snapshot(other)
        return self._completed(self._ask("merge", snapshot, self._writes, trials), [])

    def compare(self, other: Session | str | bytes) -> Reply:
        """How the other, given as for merge, differs from this session. It changes neither.

        fidelity    1 if their sums agree up to a factor, and 0 if they share no direction
        frechet     for centred sessions, the squared Fréchet distance of their Gaussians (FID)
        changes     the k largest changes in a direction's share of the variance
        directions  those k directions, as rows
        """
        return self._ask("compare", self._snapshot(other)[0], binary=True)

    def _snapshot(self, other: Session | str | bytes) -> tuple[bytes, int]:
        """With its count of trials. Bytes do not tell theirs, so they count as 1: a merge of more
        whose reply is lost then raises "conflict", and is still not done twice."""
        if not isinstance(other, Session | str):
            return snapshot_bytes(other), 1
        if isinstance(other, Session):
            self._binding.layout.check_positions(other._binding.layout)
        link, name = (self._link, other) if isinstance(other, str) else (other._link, other.name)
        reply = link.call(encode("export", session=name))
        return bytes(reply["attachment"]), reply.t

    # ---- Requests ----

    def _ask(self, op: str, snapshot: bytes | None = None, kind: Kind = Kind.REPEATABLE,
             trials: int = 1, **members: Any) -> Reply:
        return self._perform(
            lambda: Call(self._binding.request(op, kind, snapshot, **members), kind, trials))

    def _perform(self, request: Callable[[], Call]) -> Reply:
        """Makes the request anew for each instance of the session that it finds."""
        while True:
            call = request()
            try:
                return with_arrays(self._link.perform(call))
            except Error as error:
                if not error.instance or call.kind is Kind.COUNTED:
                    raise
            self._binding.follow()

    def _encoded(self, encode: Callable[[], T]) -> T:
        """Labels that this object does not know may be those of the session's next instance."""
        try:
            return encode()
        except Mismatch:
            if not self._binding.follow():
                raise
        return encode()

    def _play(self, trial: Trial, plan: Plan) -> Reply:
        part = self._encoded(lambda: encode_trial(self._binding.layout, trial, is_lasting=True))
        return Pipeline(self._binding, plan).play(part)

    def _completed(self, reply: Reply, want: list[str] | None) -> Reply:
        if reply.get("lost"):
            reply.update(self.predict(predictable(self.config["want"] if want is None else want)))
        return reply

    def _replies(self, pipeline: Pipeline, trials: Any, y: Iterable[Any] | None, batch: int,
                 live: bool) -> Generator[Reply, None, None]:
        encode: Encode = functools.partial(_parts, self._binding, batch)
        if is_frame(trials):
            trials = self._encoded(lambda: self._binding.layout.arranged("x", trials))
            encode = functools.partial(_table_part, self._binding.layout, True)
        elif hasattr(trials, "__array__") and len(getattr(trials, "shape", ())) == 2:
            encode = functools.partial(_table_part, self._binding.layout, False)
        else:
            return (yield from pipeline.run(Feed.of(trials, y), encode, batch, live))
        rows = (trials[start:start + batch] for start in range(0, len(trials), batch))
        yield from pipeline.run(Feed(rows if batch > 1 else iter(trials), y), encode, 1, live)


def snapshot_bytes(snapshot: Any) -> bytes:
    if not isinstance(snapshot, bytes | bytearray | memoryview):
        raise Error("bad_request", f"give a snapshot's bytes, not a {type(snapshot).__name__}")
    return bytes(snapshot)


def _batch_size(batch: Any) -> int:
    size = 1 if batch is None else operator.index(batch) if hasattr(batch, "__index__") else 0
    if size < 1:
        raise Error("bad_request", f"batch is {batch!r}; give a whole number of rows, at least 1")
    return size


def _parts(binding: Binding, batch: int, trial: Trial) -> list[Part]:
    """An item of an iterable. It is copied, since the source may use its buffer again."""
    part = encode_trial(binding.layout, trial)
    if batch == 1 or not part.rows or part.rows <= batch:
        return [part]
    from .blocks import cut
    return cut(part, batch)


def _table_part(layout: Layout, is_labelled: bool, trial: Trial) -> list[Part]:
    """Rows of a 2-D array, which `is_labelled` if it is a frame put in the layout's order."""
    part = encode_trial(layout, trial, is_lasting=True)
    if is_labelled:
        part.is_labelled, part.names = True, layout.names
    return [part]
