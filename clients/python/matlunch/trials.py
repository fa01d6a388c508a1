"""Trials, encoded as far as they can be before it is known how they will be sent."""
from __future__ import annotations

import array
import functools
import itertools
import math
import sys
from typing import TYPE_CHECKING, Any, Callable, Iterable, NamedTuple, Sequence, Union

from .layout import Layout, Names, is_labelled
from .wire import DTYPES, Error, Request, encode_members, to_json

if TYPE_CHECKING:
    from .answers import Answers
    from .arrays import Array
    from .link import Call

Cursor = Union[str, Callable[[int], str], None]


class Trial(NamedTuple):
    """One item of a stream, for when a vector alone will not do. Session.update has the members."""

    x: Any = None
    y: Any = None
    loss: Any = None
    matrix: Any = None
    outcome: int | str | None = None
    cursor: Cursor = None
    force: bool = False


class Part:
    """What one request carries: a trial, a block of rows, or some of the rows of a block."""

    text = b""                       # y or outcome, as JSON members
    member = ""                      # x, loss or matrix, if there is an array
    kind = "f64"
    shape: tuple[int, ...] = ()
    data: bytes | memoryview = b""
    rows: int | None = None          # None unless it is a block
    names: Names | None = None       # the order that `data` is in, if known
    is_labelled = False              # whether the caller gave names, and not positions
    cursor: Cursor = None
    force = False
    call: Call | None = None         # its latest sending
    cursor_sent: str | None = None   # in that call

    singles: Sequence[Part] = ()     # the rows that a block was gathered from
    answers: Answers | None = None   # of the whole block, if this is only some of it
    places: Sequence[int] = ()       # then, its rows' indexes in that block

    def request(self, head: bytes) -> Request:
        if not self.member:
            return Request(head + self.text)
        members = _announcement(self.member, self.kind, self.rows, len(self.data))
        return tuple.__new__(Request, (head + self.text + members, self.data))  # sooner made

    def values(self) -> Array:
        import numpy as np

        return np.frombuffer(self.data, DTYPES[self.kind]).reshape(self.shape)

    def holding(self, values: Array) -> Part:
        """A copy with other values, which must not change while it is in use."""
        part = Part()
        vars(part).update(vars(self))
        part.fill(values, is_lasting=True)
        part.call = None
        return part

    def fill(self, values: Array, is_lasting: bool) -> None:
        from . import arrays

        self.kind, self.shape = arrays.KINDS[values.dtype], values.shape
        self.rows = len(values) if self.member == "x" and values.ndim == 2 else None
        self.data = arrays.as_bytes(values, copy=not (is_lasting and self.rows))


@functools.lru_cache
def _announcement(member: str, kind: str, rows: int | None, size: int) -> bytes:
    return encode_members(rows=rows, **{member: {"binary": kind}}, attachment=size)


def encode_label(y: Any) -> bytes:
    if type(y) is float and math.isfinite(y):
        return b',"y":%a' % y
    if y is None or y is getattr(sys.modules.get("pandas"), "NA", None):
        return b',"y":null'
    return encode_members(y=y)


def encode_cursor(cursor: Any) -> bytes:
    if type(cursor) is str:
        return b',"cursor":' + to_json(cursor).encode()
    return encode_members(cursor=cursor)


def _plain_vector(values: Any) -> bytes | None:
    """The bytes of a vector that needs no conversion, nor NumPy to be imported."""
    if type(values) is list and set(map(type, values)) == {float}:
        values = array.array("d", values)
    if type(values) is array.array:
        return values.tobytes() if values.typecode == "d" and sys.byteorder == "little" else None
    numpy = sys.modules.get("numpy")
    if type(values) is getattr(numpy, "ndarray", None) and values.ndim == 1:
        return values.tobytes() if values.dtype.str == DTYPES["f64"] else None
    return None


def encode_trial(layout: Layout, trial: Trial, is_lasting: bool = False) -> Part:
    """`is_lasting` says that the values will not change, so that a block need not be copied."""
    x, y, loss, matrix, outcome, cursor, force = trial
    if (x is None) + (loss is None) + (matrix is None) + (outcome is None) != 3:
        raise Error("bad_request", "a trial is exactly one of x, loss, matrix and outcome")
    part = Part()
    part.cursor, part.force = cursor, force
    if y is not None:
        part.text = encode_label(y)
    if outcome is not None:
        part.text += encode_members(outcome=outcome)
        part.is_labelled = isinstance(outcome, str)
        return part

    part.member, values = (("x", x) if x is not None else
                           ("loss", loss) if loss is not None else ("matrix", matrix))
    n = layout.n
    shape = (n,) if x is not None or layout.is_classical else (n, n)
    if (data := _plain_vector(values)) is not None:
        part.shape, part.data = (len(values),), data
    elif is_labelled(values):
        part.is_labelled = True
        part.fill(layout.arranged(part.member, values, len(shape) == 2), is_lasting)
    else:
        from .arrays import numbers

        values = numbers(part.member, values)
        part.fill(values.reshape(1) if n == 1 and not values.ndim else values, is_lasting)
    part.names = layout.names if part.is_labelled else layout.usual

    # The daemon sees only a length, so it would take a 2 x 2 matrix for a vector of 4.
    if part.shape != (shape if part.rows is None else (part.rows, n)):
        block = f", or (rows, {n}) for a block" if x is not None else ""
        raise Error("bad_request", f"{part.member} has shape {part.shape}; the session takes "
                                   f"{shape}{block}")
    if part.rows is not None and y is not None:
        raise Error("bad_request", "a block of rows takes no labels; update and score take one "
                                   "labelled trial, and stream and learn take many")
    return part


def rearranged(layout: Layout, part: Part) -> Part:
    """The part in the layout's order, if it was encoded for another instance of the session."""
    if not part.is_labelled and layout.usual != layout.names:
        raise Error("conflict", f"session {layout.session} now has other features, or another "
                    "order of them; give rows by name, or call refresh() and use the new order")
    if part.names is None or layout.names in (None, part.names):
        return part
    import numpy as np

    from .arrays import picked

    values, names = part.values(), part.names
    if layout.takes_absences and part.rows is None:  # or a retired expert would be unknown
        present = ~np.isnan(values)
        values, names = values[present], tuple(itertools.compress(names, present))
    order = layout.order_of(names)
    for axis in range(part.rows is not None, values.ndim):
        values = picked(values, order, axis)
    part = part.holding(values)
    part.names = layout.names
    return part


def gathered(singles: Iterable[Part]) -> Part | None:
    """One block of as many of the first rows as can share one; None if the first is no row."""
    import numpy as np

    rows: list[Part] = []
    for part in singles:
        is_row = part.member == "x" and part.rows is None and not part.text
        if not is_row or rows and (part.force, part.names) != (rows[0].force, rows[0].names):
            break
        rows.append(part)
    if not rows:
        return None
    block = rows[-1].holding(np.stack([row.values() for row in rows]))
    block.singles, block.is_labelled = rows, all(row.is_labelled for row in rows)
    return block
