"""What one cell holds, and how a file writes its numbers."""
from __future__ import annotations

import contextlib
import re
from array import array
from collections import Counter
from itertools import islice
from typing import Any, Iterable

TO_ASCII = str.maketrans("−－＋．", "--+.")
MISSING = re.compile(r"-*|[.?]|#?n/a|<?na>?|-?nan|null|none|#[\w/]+[!?]")
# These are slow to compile, and a plain file needs none of them.
GROUPED = {".": r"[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d*)?",
           ",": r"[-+]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d*)?"}
EITHER_MARK = r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*"
STYLED = (r"[-+(<>≤≥~$€£¥\s]*(\d+([.,\s]\d{3})*([.,]\d+)?[-)%*$€£¥\s]*(°.?)?"
          r"|\d+[.,]\d+\s?\D{1,8})")


def is_plain(text: str) -> bool:
    """Digits, with at most a minus and a point. Tests of this only save work."""
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def has_either_mark(text: str) -> bool:
    """Whether its mark could group thousands or begin a fraction."""
    return bool(re.fullmatch(EITHER_MARK, text))


def number(cell: Any, mark: str = ".", grouped: bool = True) -> complex | None:
    """A float, a complex, or None for a missing value. Raises ValueError for anything else.

    Unless `grouped`, the other mark in 1,234 or 1.234 is not trusted to group thousands.
    """
    if isinstance(cell, complex):
        return cell if cell == cell else None
    text = str(cell).strip().lower().translate(TO_ASCII)
    if MISSING.fullmatch(text):
        return None
    if not isinstance(cell, str):
        return float(cell if isinstance(cell, bool) else text)
    if re.fullmatch(GROUPED[mark], text) and (grouped or not has_either_mark(text)):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    if "_" in text or "inf" in text or (mark == "," and "." in text):
        raise ValueError(cell)
    text = text.replace(mark, ".")
    if re.search(r"\d\.?(im?|j)\)?$", text):
        return complex(re.sub(r" *([-+]) *", r"\1", re.sub("im?", "j", text)))
    return float(text)


def fitting_marks(cell: Any) -> str:
    """The decimal marks with which the cell is a number."""
    marks = ""
    for mark in ".,":
        with contextlib.suppress(ValueError):
            marks += mark * (number(cell, mark) is not None)
    return marks


def kind(cell: Any) -> str:
    """"number", "complex", "missing", "text", or "styled" for such as 12%, $5 and (3)."""
    text = str(cell).strip()
    if is_plain(text):
        return "number"
    if ":" in text or text[:1].isalpha() and not MISSING.fullmatch(text.lower()):
        return "text"
    for mark in ".,":
        try:
            value = number(cell, mark)
        except ValueError:
            continue
        return "missing" if value is None else "complex" if type(value) is complex else "number"
    return "styled" if re.fullmatch(STYLED, text) else "text"


def is_numeric(cell: Any) -> bool:
    return kind(cell) in ("number", "complex")


def filled(cells: Iterable[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def in_both_precisions(codes: Iterable[float]) -> set[float]:
    """-999.9 is another number in a file of 32-bit floats."""
    return {each for code in codes for each in (code, *array("f", [code]))}


class Notation:
    """A file's decimal mark, which is "" until a cell shows it, and its codes for a gap."""

    def __init__(self, decimal: str | None, missing: list[str], delimiter: str) -> None:
        self.mark = {"point": ".", "comma": ",", None: ""}[decimal]
        self._grouped, self._delimiter = bool(decimal), delimiter
        self.words = {code.lower() for code in missing}
        self.codes = in_both_precisions(
            (number(code) or 0).real for code in missing if "." in fitting_marks(code))

    def settle(self, cells: list[Any]) -> None:
        """The commoner mark wins. 1,234 shows neither, nor does 1.234 between semicolons."""
        with contextlib.suppress(TypeError):
            if "." not in (text := "".join(cells)) and "," not in text:
                return
        marked = list(islice((cell for cell in cells if isinstance(cell, str)
                              and ("." in cell or "," in cell)), 100))
        if marked and self._delimiter == "," and all(map(is_plain, marked)):
            self.mark, self._grouped = ".", False
            return
        votes = Counter(map(fitting_marks, marked))
        self._grouped = any("." in cell and "," in cell and fitting_marks(cell) for cell in marked)
        if votes["."] or votes[","]:
            self.mark = max(".,", key=votes.__getitem__)
        elif votes[".,"] and self._delimiter != ";" and "," not in "".join(marked):
            self.mark = "."

    def read(self, cell: Any) -> complex | str | None:
        """A number, None for a gap, or else the cell's text."""
        text = str(cell).strip()
        if not self.words and (text.isdecimal() or self.mark == "." and is_plain(text)):
            return float(text)
        if text.lower() in self.words:
            return None
        if not self.mark and isinstance(cell, str) and has_either_mark(text):
            return text
        try:
            value = number(cell, self.mark or ".", self._grouped)
        except ValueError:
            return text
        return None if value in self.codes else value
