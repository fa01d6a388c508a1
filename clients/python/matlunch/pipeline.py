"""Keeps a bounded number of trials in flight, and gives one reply for each, in order."""
from __future__ import annotations

import contextlib
import sys
from collections import deque
from typing import Generator, Iterator, NamedTuple

from .binding import Binding
from .feed import Encode, Feed
from .link import Call, Kind
from .trials import Part, encode_cursor, rearranged
from .wire import Error, Reply, with_arrays

WINDOW = 1000             # requests in flight; the daemon stops reading at 1024
WINDOW_BYTES = 32 << 20   # of those requests and their replies together
BURST = 128               # requests per write, so that the daemon works while more are prepared
MOST_SKIPS_IN_A_ROW = 20
ABOUT_THE_TRIAL = ("bad_request", "outlier", "numerical", "too_large")


class Plan(NamedTuple):
    """How the trials are to be sent. Those that are only scored are Kind.REPEATABLE."""

    kind: Kind
    want: list[str] | None
    outliers: str = "raise"


class Pipeline:
    def __init__(self, binding: Binding, plan: Plan) -> None:
        self._binding, self._link, self._plan = binding, binding.link, plan
        self._learns = plan.kind is not Kind.REPEATABLE
        self.skipped: list[int] = []        # by their index among the rows read
        self._feed: Feed | None = None
        self._sent: deque[Part] = deque()
        self._again: deque[Part] = deque()  # to be sent before anything more from the feed
        self._is_stopped = False
        self._window = 1
        self._has_sizes = False             # of a request and its reply, which set the window
        self._largest_request = 0
        self._most_rows = sys.maxsize       # in a block, once the daemon has refused one
        self._credit = WINDOW               # limits the window while outliers keep coming
        self._rows_answered = 0
        self._skips = range(0)              # the latest run of skipped rows

    def stop(self) -> None:
        self._is_stopped = True
        if self._feed:
            self._feed.ring()

    def play(self, part: Part) -> Reply:
        """One trial or block, with nothing else in flight."""
        self._again.append(part)
        self._link.settle()
        while True:
            self._submit(1)
            self._link.settle()
            part = self._sent.popleft()
            if part.call and (reply := self._conclude(part, part.call)) is not None:
                return reply

    def run(self, feed: Feed, encode: Encode, batch: int,
            live: bool) -> Generator[Reply, None, None]:
        """If the feed's source raises, so does this, after the replies to all that came before."""
        if feed.evict:
            feed.evict()
        self._feed, feed.evict = feed, self._leave
        try:
            self._take_over(feed)
            feed.start(encode, batch, live)
            while self._feed and (self._sent or self._again or self._wants_more(feed)):
                self._advance(feed)
                # A refusal is dealt with before more is submitted: otherwise a later trial could
                # be given the refused one's number.
                while self._sent and (call := self._sent[0].call) and call.outcome is not None:
                    if (reply := self._conclude(self._sent.popleft(), call)) is not None:
                        yield reply
            if self._feed and feed.has_ended:
                feed.finish()
        except GeneratorExit:
            self._leave(sends_the_rest=True)
            raise
        finally:
            self._leave()

    def _wants_more(self, feed: Feed) -> bool:
        return not (self._is_stopped or feed.has_ended)

    def _advance(self, feed: Feed) -> None:
        if self._has_sizes:
            size = self._largest_request + self._link.reply_size + 1
            self._window = max(2, min(WINDOW, WINDOW_BYTES // size))
        room = min(BURST, min(self._window, self._credit) - len(self._sent))
        if room > len(self._again) and self._wants_more(feed):
            self._again.extend(feed.take(room - len(self._again)))
        submitted = self._submit(room)
        has_room = len(self._sent) < min(self._window, self._credit)
        is_hungry = has_room and not self._again and self._wants_more(feed)
        if self._sent:
            goes_on = submitted and has_room and (is_hungry or self._again)
            self._link.advance(wait=not goes_on, bell=feed.bell if is_hungry else None)
        elif is_hungry:
            feed.wait()

    # ---- Sending ----

    def _submit(self, count: int) -> int:
        """Submits up to `count` parts. One that no longer fits the session waits its turn to
        raise."""
        submitted, layout, plan = 0, self._binding.layout, self._plan
        head = self._binding.trial_head(plan.kind, plan.want)
        while self._again and submitted < count:
            part = self._again[0]
            if part.rows and part.rows > self._most_rows:
                from .blocks import split
                self._again.extendleft(reversed(split(self._again.popleft(), self._most_rows)))
                continue
            try:
                if not (part.names is layout.names is layout.usual):
                    part = rearranged(layout, part)
                part.call = call = self._call_for(part, head)
            except Error:
                if self._sent:
                    break
                raise
            self._link.submit(call)
            self._sent.append(part)
            self._again.popleft()
            if len(part.data) > self._largest_request:
                self._largest_request = len(part.data)
            submitted += 1
        return submitted

    def _call_for(self, part: Part, head: bytes) -> Call:
        if part.rows == 0:  # the daemon takes no empty block, so ask it for the totals
            return Call(self._binding.request("predict", want=[]))
        if not self._learns:
            return Call(part.request(head))
        plan, t, trials, cursor = self._plan, self._link.next_t, part.rows or 1, part.cursor
        if part.force or plan.outliers == "learn":
            head += b',"force":true'
        if callable(cursor):
            cursor = cursor(t + trials - 1)
        if cursor is not None:
            head += encode_cursor(cursor)
        call = Call(part.request(head), plan.kind, trials, True)
        part.cursor_sent = cursor
        if part.call and part.call.t == t:
            call.doubts = part.call.doubts
        return call

    # ---- Outcomes ----

    def _conclude(self, part: Part, call: Call) -> Reply | None:
        """The caller's reply, unless this part was refused or is not the last of its block."""
        if isinstance(reply := call.outcome, Error):
            return self._recover(part, reply)
        assert reply is not None
        if "attachment" in reply:
            with_arrays(reply)
        self._credit, self._has_sizes = self._credit + 1, True
        if part.cursor_sent is not None and call.is_update:
            self._binding.cursor = part.cursor_sent
        if not part.answers:
            self._rows_answered += 1 if part.rows is None else part.rows
            return reply
        if part.rows:
            part.answers.add(part.places, reply)
        if part.answers.awaited:
            return None
        self._rows_answered += part.answers.rows
        return part.answers.joined(reply["t"])

    def _recover(self, part: Part, error: Error) -> Reply | None:
        """Nothing behind a refusal was learned, so it all goes back in line."""
        self._again.extendleft(reversed([part, *self._sent]))
        self._sent.clear()
        if error.instance and self._plan.kind is not Kind.COUNTED:
            self._binding.follow()
            return None
        if error.code == "too_large" and part.rows and part.rows > 1:
            self._most_rows = min(error.rows or (part.rows + 1) // 2, part.rows - 1)
            return None
        row = error.row if part.rows else 0
        if error.code in ABOUT_THE_TRIAL and row is not None:
            place = part.places[row] if part.answers else row
            error.row = place if part.rows else None
            error.index = self._rows_answered + place if self._feed else None
            if error.code == "outlier" and self._plan.outliers == "skip":
                self._count_skip(error, self._rows_answered + place, part.rows or 1)
                return self._drop(row, error)
            self._drop(row, error)
        elif error.code in ABOUT_THE_TRIAL and not part.singles:
            self._again.popleft()
        if self._learns and part.answers and part.answers.replies:
            error.message += ("; the block was too large for one round, and its first "
                              f"{part.answers.replies[-1][0][-1] + 1:,} rows were learned")
        raise error

    def _count_skip(self, error: Error, index: int, rows: int) -> None:
        """All that is in flight behind an outlier is sent twice. So no more goes at once than came
        between the last two."""
        self._credit = 1 + (index - self._skips.stop) // rows
        self._skips = range(self._skips.start if index == self._skips.stop else index, index + 1)
        if len(self._skips) >= MOST_SKIPS_IN_A_ROW:
            error.in_a_row = len(self._skips)
            error.message += (f"; {error.in_a_row} rows in a row are outliers, so the data may "
                              'have changed. To learn them, pass outliers="learn"')
            raise error
        self.skipped.append(index)

    def _drop(self, row: int, error: Error) -> Reply | None:
        """Takes the refused row out of the line, and leaves the rest of its block there."""
        part = self._again.popleft()
        if part.rows:
            from .blocks import without
            self._again.appendleft(without(part, row, error.message))
            return None
        self._rows_answered += 1
        return Reply(ok=True, t=self._link.t, skipped=[0], message=error.message)

    # ---- From one stream of an iterator to the next ----

    def _leave(self, sends_the_rest: bool = False) -> None:
        """Hands back to the feed all that the caller has had no reply to."""
        feed, self._feed = self._feed, None
        if not feed or sys.is_finalizing():  # when the feed's thread may be frozen, with its lock
            return
        feed.halt()
        was_refused = any(part.call and isinstance(part.call.outcome, Error) for part in self._sent)
        if sends_the_rest and self._learns and not (was_refused or self._is_stopped):
            self._again.extend(feed.drain())
            with contextlib.suppress(Error):  # the next stream of this source will raise it
                self._submit(sys.maxsize)
        feed.unanswered, feed.link, feed.evict = [*self._sent, *self._again], self._link, None
        self._sent.clear()
        self._again.clear()
        for part in feed.unanswered:
            if part.call and isinstance(part.call.outcome, Error):
                part.call.outcome = Error("conflict", "")  # whose traceback would hold the source

    def _take_over(self, feed: Feed) -> None:
        """Rows that an earlier stream learned now get their replies, and the others their turn."""
        earlier, link = feed.link, self._link
        parts, feed.unanswered = feed.unanswered, []
        self._again.extend(parts)
        link.settle()
        if not (earlier and parts):
            return
        earlier.settle()
        is_ours = (earlier.endpoint.address, earlier.session) == (link.endpoint.address,
                                                                  link.session)
        if earlier is not link:
            earlier.accept(link.t if is_ours else earlier.t, is_ours)
        self._again.clear()
        fresh: list[Part] = []
        for part in parts:
            call = part.call if part.call and part.call.is_update else None
            if call and isinstance(call.outcome, Reply):
                self._sent.extend([part] if is_ours else [])
            elif call and call.doubts and call.kind is Kind.COUNTED:
                self._again.append(part)
            elif not (call and call.doubts):  # a shared session's trial is sent at most once
                fresh += _as_read(part)
        feed.put_back(fresh)
        self._submit(len(self._again))  # together, since they explain the count only together


def _as_read(part: Part) -> list[Part]:
    """The rows that a block was gathered from, since the next stream may gather them otherwise."""
    if not part.singles or part.answers and part.answers.replies:
        return [part]
    return [part.singles[place] for place in part.places] if part.answers else list(part.singles)


class Stream(Iterator[Reply]):
    """The replies of Session.stream."""

    def __init__(self, pipeline: Pipeline, replies: Generator[Reply, None, None]) -> None:
        self._pipeline, self._replies = pipeline, replies

    def __next__(self) -> Reply:
        return next(self._replies)

    @property
    def skipped(self) -> list[int]:
        """The outliers skipped so far, by their index from 0 among the rows read."""
        return self._pipeline.skipped

    def stop(self) -> None:
        """Takes no more trials, and ends after the replies to those in flight. A signal handler
        or another thread may call it."""
        self._pipeline.stop()

    def close(self) -> None:
        """Ends at once, as leaving the loop does."""
        self._replies.close()
