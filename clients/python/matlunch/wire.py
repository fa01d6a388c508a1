"""Requests as bytes, and replies as objects. NumPy is imported when an array first needs it."""
from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

DTYPES = {"f64": "<f8", "f32": "<f4", "c128": "<c16"}

# The fields that describe a trial and not the prediction. A block has them for each row.
TRIAL_FIELDS = ("losses", "distance", "contributions", "blame", "projection", "expected")


class Error(Exception):
    """Any failure of a request.

    code      the daemon's (bad_request, not_found, conflict, outlier, too_large, unauthorized,
              storage, overloaded, numerical), or "connection" if it could not be reached
    message   names the cause
    t         on a conflict, the session's count of trials
    instance  on a conflict because the session was made anew, replaced or amended, its new one
    feature   the name or index of the feature that an outlier strays most in
    row       the row of a block that was refused, from 0
    rows      how many rows would fit, if a block is too large
    index     the refused row's place among all that the stream has read, from 0
    in_a_row  the outliers that came one after another, if they ended a stream that skips them

    The last seven are None where they do not apply. After "storage" or "connection" a trial may or
    may not have been learned: Session.refresh tells. Any other failure changed nothing.
    """

    instance: str | None = None
    feature: str | int | None = None
    row: int | None = None
    rows: int | None = None
    index: int | None = None
    in_a_row: int | None = None

    def __init__(self, code: str, message: str, t: int | None = None) -> None:
        super().__init__(code, message, t)
        self.code, self.message, self.t = code, message, t

    def __str__(self) -> str:
        where = "" if self.index is None else f" (at index {self.index} of the stream)"
        return f"{self.code}: {self.message}{where}"


class Reply(dict[str, Any]):
    """The daemon's answer: a dict whose members are attributes too, None where absent.

    t               trials learned so far
    loss, forecast  of this trial, before learning it; a block's loss is its rows' total
    total_loss, best_loss, regret, bound
                    the running totals; regret <= bound wherever a bound is proved
    density, direction, eigenvalues, components, variances, subspace, weights, choice, mean,
    covariance      the prediction, as asked for with `want`; vectors and matrices are NumPy arrays
    losses, distance, contributions, blame, projection, expected
                    the same for the trial; in a block, one for each row
    state, surprise, threshold, suspects
                    a monitor's verdict
    ignored         the experts that a blend set aside as wild
    fidelity, frechet, changes, directions
                    from Session.compare
    skipped         the rows left out as outliers, by their index from 0; `message` says why
    lost            True if the trial was learned but its answer went down with the connection
    """

    t: int
    loss: float | None
    forecast: float | None
    total_loss: float | None
    best_loss: float | None
    regret: float | None
    bound: float | None
    density: NDArray[Any] | None
    direction: NDArray[Any] | None
    eigenvalues: NDArray[Any] | None
    components: NDArray[Any] | None
    variances: NDArray[Any] | None
    subspace: NDArray[Any] | None
    weights: NDArray[Any] | None
    choice: int | None
    mean: NDArray[Any] | None
    covariance: NDArray[Any] | None
    losses: NDArray[Any] | None
    distance: Any
    contributions: NDArray[Any] | None
    blame: NDArray[Any] | None
    projection: NDArray[Any] | None
    expected: NDArray[Any] | None
    state: str | None
    surprise: float | None
    threshold: float | None
    suspects: list[str | int] | None
    ignored: list[str | int] | None
    fidelity: float | None
    frechet: float | None
    changes: NDArray[Any] | None
    directions: NDArray[Any] | None
    skipped: list[int] | None
    message: str | None
    lost: bool | None

    def __getattr__(self, name: str) -> Any:
        if name in self or name in Reply.__annotations__:
            return self.get(name)
        raise AttributeError(f"a reply has no member {name!r}")


class Request(NamedTuple):
    """`head` is the line without its closing brace, so that members can be added to it."""

    head: bytes
    attachment: bytes | memoryview = b""


def plain(value: Any) -> Any:
    """The JSON form of a NumPy array or scalar, for json.dumps(default=)."""
    if not hasattr(value, "dtype"):
        raise Error("bad_request", f"cannot send a value of type {type(value).__name__}")
    if value.dtype.kind == "c":
        return {"re": plain(value.real), "im": plain(value.imag)}
    return (value.astype(float, copy=False) if value.dtype.kind == "f" else value).tolist()


to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=plain).encode


def encode_members(**members: Any) -> bytes:
    """`,"name":value` for each member that is not None."""
    text = ""
    for name, value in members.items():
        try:
            if value is not None:
                text += f',"{name}":{to_json(value)}'
        except ValueError:
            raise Error("bad_request", f"{name} is {value}; it must be finite") from None
    return text.encode()


def encode(op: str, attachment: bytes | None = None, /, **members: Any) -> Request:
    size = None if attachment is None else len(attachment)
    head = b'{"op":"%s"' % op.encode() + encode_members(**members, attachment=size)
    return Request(head, attachment or b"")


def with_arrays(reply: Reply) -> Reply:
    """Replaces the reply's descriptions of arrays by views of its attachment."""
    if data := reply.pop("attachment", None):
        import numpy as np

        for name, at in reply.items():
            if isinstance(at, dict) and "binary" in at:
                reply[name] = np.ndarray(at["shape"], DTYPES[at["binary"]], data, at["offset"])
    return reply


def error_of(reply: Reply) -> Error:
    members = reply["error"]
    error = Error(members["code"], members["message"], members.get("t"))
    for name in ("instance", "feature", "row", "rows"):
        setattr(error, name, members.get(name))
    return error
