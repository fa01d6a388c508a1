"""What one cell of a file holds."""
from __future__ import annotations

import cmath
import re
from typing import Any

MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "?"}
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
POINTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


def number(cell: Any, decimal_comma: bool = False) -> complex | None:
    """The cell's value, or None if it is missing. Raises ValueError for anything else."""
    if isinstance(cell, str):
        text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        if text in MISSING:
            return None
        if "_" in text or (decimal_comma and "." in text) or not re.search(r"\d|inf", text):
            raise ValueError(cell)
        if text.startswith("(") and "j" not in text:  # (1+2j) is complex; (3) is a ledger's -3
            raise ValueError(cell)
        if decimal_comma:
            text = text.replace(",", ".")
        cell = re.sub(r" *([-+]) *", r"\1", re.sub(r"im?(?=\)?$)", "j", text))
    try:
        value = None if cell is None else complex(cell)
    except (TypeError, OverflowError):
        raise ValueError(cell) from None
    return None if value is None or cmath.isnan(value) else value


def kind(cell: str) -> str:
    """"number", "missing" or "text", whichever decimal mark the file turns out to use."""
    try:
        return "missing" if number(cell, "," in cell) is None else "number"
    except ValueError:
        return "number" if THOUSANDS.fullmatch(cell.strip()) else "text"


def may_group_thousands(cells: list[str]) -> bool:
    """Whether there are points, and all of them stand as in 1.234."""
    pointed = [cell.strip() for cell in cells if "." in cell]
    return bool(pointed) and all(map(POINTED_THOUSANDS.fullmatch, pointed))


def proves_decimal_comma(cells: list[str]) -> bool:
    """12,5 does; 1,234 could be over a thousand."""
    return not any("." in cell for cell in cells) and any(
        "," in cell and kind(cell) == "number" and not THOUSANDS.fullmatch(cell.strip())
        for cell in cells)
