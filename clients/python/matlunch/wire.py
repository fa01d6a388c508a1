"""Requests as bytes, and replies as objects. NumPy is imported when an array first needs it."""
from __future__ import annotations

import array
import json
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

DTYPES = {"f64": "<f8", "f32": "<f4", "c128": "<c16"}


class Error(Exception):
    """Any failure of a request.

    `code` is the daemon's (bad_request, not_found, conflict, too_large, unauthorized, storage,
    overloaded, numerical), or "connection" if it could not be reached. `message` names the cause.
    `t` is the session's count of trials on a conflict, and otherwise None.

    After "storage" or "connection" a trial may or may not have been learned: Session.refresh
    tells. Any other failure changed nothing.
    """

    def __init__(self, code: str, message: str, t: int | None = None) -> None:
        super().__init__(code, message, t)
        self.code, self.message, self.t = code, message, t

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Reply(dict[str, Any]):
    """The daemon's answer: a dict whose members are attributes too, None where absent.

    t               trials learned so far
    loss, forecast  of this trial, before learning it
    total_loss, best_loss, regret, bound
                    the running totals; regret <= bound wherever a bound is proved
    density, direction, eigenvalues, components, variances, subspace, weights, choice,
    distance, contributions
                    as asked for with `want`; vectors and matrices are NumPy arrays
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
    distance: float | None
    contributions: NDArray[Any] | None
    lost: bool | None

    def __getattr__(self, name: str) -> Any:
        if name in self or name in Reply.__annotations__:
            return self.get(name)
        raise AttributeError(f"a reply has no member {name!r}")


class Request(NamedTuple):
    """`head` is the line without its closing brace, so that `t` can be added when it is sent."""

    head: bytes
    attachment: bytes = b""


def plain(value: Any) -> Any:
    """The JSON form of a NumPy array or scalar, for json.dumps(default=)."""
    if not hasattr(value, "dtype"):
        raise Error("bad_request", f"cannot send a value of type {type(value).__name__}")
    if value.dtype.kind == "c":
        return {"re": value.real.tolist(), "im": value.imag.tolist()}
    return value.tolist()


_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=plain).encode


def encode_members(**members: Any) -> bytes:
    """`,"name":value` for each member that is not None."""
    text = ""
    for name, value in members.items():
        try:
            if value is not None:
                text += f",{_to_json(name)}:{_to_json(value)}"
        except ValueError:
            raise Error("bad_request", f"{name} is {value}; it must be finite") from None
    return text.encode()


def encode(op: str, attachment: bytes | None = None, /, **members: Any) -> Request:
    size = None if attachment is None else len(attachment)
    head = b'{"op":"%s"' % op.encode() + encode_members(**members, attachment=size)
    return Request(head, attachment or b"")


def encode_array(member: str, values: Any, shape: tuple[int, ...]) -> Request:
    """The members that announce an array, and a copy of its bytes."""
    if isinstance(values, array.array) and values.typecode == "d" and sys.byteorder == "little":
        kind, found, data = "f64", (len(values),), values.tobytes()
    else:
        kind, values = _numbers(member, values)
        found, data = values.shape, values.tobytes()
    # The daemon sees only a length, so it would take a 2 x 2 matrix for a vector of 4.
    if found != shape:
        advice = ("; update and score take one trial, and stream and learn take many"
                  if len(found) != len(shape) else "")
        raise Error("bad_request", f"{member} has shape {found}; the session takes {shape}{advice}")
    head = f',"{member}":{{"binary":"{kind}"}},"attachment":{len(data)}'
    return Request(head.encode(), data)


def _numbers(member: str, values: Any) -> tuple[str, Any]:
    """None and masked entries become NaN, which the daemon refuses or takes as absent."""
    import numpy as np

    try:
        found = np.asarray(values)
        if found.dtype.kind not in "biufcO":
            raise TypeError(f"its type is {found.dtype}")
        kind = "c128" if found.dtype.kind == "c" else "f32" if found.dtype == "f4" else "f64"
        found = found.astype(DTYPES[kind], copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error("bad_request", f"{member} is not an array of numbers: {error}") from None
    if isinstance(values, np.ma.MaskedArray):
        found = np.where(values.mask, np.nan, found)
    return kind, found


def with_arrays(reply: Reply) -> Reply:
    """Replaces the reply's descriptions of arrays by views of its attachment."""
    if data := reply.pop("attachment", None):
        import numpy as np

        for name, at in reply.items():
            if isinstance(at, dict) and "binary" in at:
                reply[name] = np.ndarray(at["shape"], DTYPES[at["binary"]], data, at["offset"])
    return reply


def error_of(reply: Reply) -> Error:
    error = reply["error"]
    return Error(error["code"], error["message"], error.get("t"))
