"""Which coordinate each of the caller's values belongs to. Labels are compared as text."""
from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Iterable

from .wire import Error

if TYPE_CHECKING:
    from .arrays import Array

Names = tuple[str, ...]


class Mismatch(Error):
    """The labels are not the session's, as far as this client knows them."""


def is_frame(values: Any) -> bool:
    return hasattr(values, "columns") and hasattr(values, "to_numpy")


def is_labelled(values: Any) -> bool:
    """Whether it is a mapping, a pandas object or the like, or a list that holds one."""
    if isinstance(values, list | tuple):
        return any(hasattr(kind, "keys") for kind in set(map(type, values)))
    return hasattr(values, "keys") or is_frame(values)


def aligned_labels(trials: Any, y: Any) -> Any:
    """The labels y of the trials, in their order if both have a pandas index."""
    if is_frame(y):
        if len(y.columns) != 1:
            raise Error("bad_request", f"y has {len(y.columns)} columns; give one label a trial")
        y = y[y.columns[0]]
    if not (hasattr(trials, "iloc") and hasattr(y, "iloc")) or y.index.equals(trials.index):
        return y
    ours, theirs = (list(map(str, each.index)) for each in (trials, y))
    places = {label: place for place, label in enumerate(theirs)}
    if len(places) < len(theirs) or sorted(ours) != sorted(theirs):
        raise Error("bad_request", "y and the trials have different indexes; align them, or pass "
                                   "y.to_numpy() to pair them by position")
    return y.iloc[[places[label] for label in ours]]


class Layout:
    """The coordinates of one instance of a session.

    names   the features or, without any, the labels of the first pandas object seen
    usual   the order that the caller's unlabelled vectors are in. It differs from `names` once
            the session has been replaced by one with other features.
    """

    def __init__(self, session: str, config: dict[str, Any]) -> None:
        self.session = session
        self.n: int = config["n"]
        self.is_classical: bool = config.get("space") == "classical"
        self.has_features = "features" in config
        self.names: Names | None = tuple(config["features"]) if self.has_features else None
        self.usual = self.names
        self.takes_absences: bool = config.get("learner") == "blend"

    def succeed(self, earlier: Layout) -> None:
        """Keeps what the caller's rows meant under the earlier instance."""
        if self.names == earlier.names or (self.names is None and self.n == earlier.n):
            self.names = self.usual = earlier.names
        if earlier.usual is not None and earlier.usual != self.names:
            self.usual = earlier.usual

    def check_positions(self, other: Layout) -> None:
        """The daemon pairs two sessions by position unless both have features."""
        if self.names and other.names and self.names != other.names and not (
                self.has_features and other.has_features):
            raise Error("bad_request", f"sessions {self.session} and {other.session} learned other "
                        "labels, or another order of them; open both with features to match them "
                        "by name, or give export() to go by position")

    def arranged(self, member: str, values: Any, is_square: bool = False) -> Array:
        """Labelled values as an array in the session's order."""
        from . import arrays

        if isinstance(values, list | tuple):
            rows = [self.arranged(member, row) if is_labelled(row) else row for row in values]
            return arrays.numbers(member, rows)
        if is_frame(values):
            order = self.order_of(values.columns)
            cells = arrays.picked(arrays.frame_numbers(values), order, 1)
            if is_square and hasattr(values, "iloc"):
                return arrays.picked(cells, self.order_of(values.index), 0)
            return cells
        if isinstance(values, Mapping) and self.names is None:
            raise Mismatch("bad_request", f"session {self.session} has no features; give a vector")
        keys = list(values.keys())
        order = self.order_of(keys)
        cells = values if hasattr(values, "iloc") else [values[key] for key in keys]
        vector = arrays.numbers(member, cells)
        if vector.ndim != 1:
            raise Error("bad_request", f"{member} has several values for a feature; give one, or "
                                       "a DataFrame")
        return arrays.picked(vector, order, 0)

    def order_of(self, labels: Iterable[Any]) -> list[int | None]:
        """For each coordinate, its place among the labels; None for an absent expert."""
        texts = tuple(map(str, labels))
        places = {text: place for place, text in enumerate(texts)}
        if len(places) < len(texts):
            raise Error("bad_request", f"the label {Counter(texts).most_common(1)[0][0]!r} is used "
                                       "more than once")
        if not texts:
            raise Error("bad_request", "the trial has no values")
        if self.names is None:
            if len(texts) != self.n:
                raise Mismatch("bad_request", f"there are {len(texts)} labels; session "
                                              f"{self.session} has n = {self.n}")
            self.names = self.usual = texts
        order = [places.get(name) for name in self.names]
        if len(order) - order.count(None) < len(texts):
            raise self._mismatch(min(places.keys() - set(self.names)), "unknown")
        if None in order and not self.takes_absences:
            raise self._mismatch(self.names[order.index(None)], "missing")
        return order

    def _mismatch(self, label: str, problem: str) -> Mismatch:
        known = ("the session's are in its config['features']" if self.has_features else
                 "the session has none, so labels must be those of the first frame that it saw")
        return Mismatch("bad_request", f"feature {label!r} is {problem}; {known}. To go by "
                                       "position, give a plain array, as from to_numpy()")
