"""Finds a table among lines of text cells: its width, its names and its end."""
from __future__ import annotations

import re
from itertools import chain, groupby, islice, pairwise
from typing import Iterator

from .cells import filled, is_numeric, kind
from .source import BadLine, Input, Record, Source

RUN = 8  # so many lines of one width, each with a number, show the table
TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "average", "mean"}
PERIOD = " \t\xa0:-/0123456789"  # what may stand beside such a word, as in "Total 2024:"


def has_number(cells: list[str]) -> bool:
    return any(map(is_numeric, cells))


def extent(cells: list[str]) -> int:
    """The count of cells up to the last that is filled."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end


def is_comment(cells: list[str]) -> bool:
    return bool(cells and re.fullmatch(r"#(\s.*|#.*)?", cells[0]))


def could_be_names(top: list[str], below: list[list[str]]) -> bool:
    """Whether numbers rise evenly, or count from 0 as pandas does, or are unlike their columns."""
    is_real = re.compile(r"-?\d+([.,]\d+)?(e[-+]?\d+)?").fullmatch
    texts = [list(filter(is_real, cells)) for cells in zip(top, *below) if is_real(cells[0])]
    columns = [[float(cell.replace(",", ".")) for cell in cells] for cells in texts]
    names = [column.pop(0) for column in columns]
    if not names or len(set(names)) < len(names):
        return False
    steps = {round(after - before, 9) for before, after in pairwise(names)}
    rises, is_whole = min(steps, default=0) > 0, all(cells[0].isdecimal() for cells in texts)
    alone_whole = is_whole and all(4 * sum(map(str.isdecimal, cells[1:])) < len(cells) - 1
                                   for cells in texts)
    alone_rises = not any(list(row) == sorted(row) for row in zip(*columns))
    far_off = all(column and abs(name - column[0]) > 4 * (max(column) - min(column))
                  for name, column in zip(names, columns))
    return (rises and len(steps) == 1 and len(names) > 2
            or rises and (alone_rises or alone_whole) and len(names) > (3 if is_whole else 6)
            or names in ([0], [0, 1]) and (rises and alone_whole or not top[0])
            or len(below) >= 5 and (rises and alone_whole or far_off))


class Grid(Source):
    def __init__(self, file: Input, layout: str, records: Iterator[Record], delimiter: str,
                 like_prose: bool = False) -> None:
        super().__init__(file, layout)
        self.delimiter, self._like_prose = delimiter, like_prose
        records = self._filled(records)
        sample = file.sample(records, lambda record: len(record[1]),
                             lambda record: has_number(record[1]))
        run = self._find_run(sample)
        self._rows = rows = [cells for _, cells in run]
        self._numeric = [column for column, cells in enumerate(zip(*rows[1:] or rows))
                         if any(map(is_numeric, cells))]
        self.width = len(rows[0])
        alike = [cells for line, cells in sample if len(cells) == self.width and line >= run[0][0]]
        while not any(cells[self.width - 1].strip() for cells in alike):
            self.width -= 1
        top, doubt = self._find_header([record for record in sample if record[0] <= run[0][0]])
        self.layout += f", names on line {top}" if self.names else ", no names"
        above = [(line, BadLine("this has numbers, but stands above the table"))
                 for line, cells in sample if line < top and not self._is_title(cells)]
        above += [] if doubt is None else [(top, doubt)]
        start = top + bool(self.names or doubt is not None)
        body = [record for record in sample if record[0] >= start]
        spacing = min((after[0] - before[0] for before, after in pairwise(run)), default=1)
        self.chunks = self.chunked(chain(above, self._checked(chain(body, records), spacing)),
                                   len(above + body) or 1)

    def _filled(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            if (cells := record[1]) and cells[0].strip() or extent(cells) or type(cells) is BadLine:
                yield record
            else:
                self.empty_rows += len(cells) > 1

    def _find_run(self, sample: list[Record]) -> list[Record]:
        """The first run of RUN lines, or else the longest."""
        runs = []
        for width, group in groupby(sample, lambda record: len(record[1]) * (
                has_number(record[1]) and not is_comment(record[1]))):
            runs += [list(islice(group, RUN))] if width else []
            if width and len(runs[-1]) == RUN:
                return runs[-1]
        if runs:
            return max(runs, key=lambda run: (len(run), sum(map(is_numeric, run[0][1]))))
        for line, cells in sample:
            if isinstance(cells, BadLine):
                raise self.file.failure(cells.cause, f"line {line}")
        raise self.file.failure("has no rows of data" if len(sample) < 2 else "has no rows of "
                                f"plain numbers ({self.layout}); see --delimiter and --encoding")

    def _is_title(self, cells: list[str]) -> bool:
        """Whether a line can be passed over with no loss."""
        return not isinstance(cells, BadLine) and (not has_number(cells) or is_comment(cells) or (
            self._like_prose and "text" in map(kind, cells)))

    def _as_names(self, cells: list[str]) -> list[str]:
        """A name for each column, or none if the line does not fit the table."""
        names = [" ".join(cell.split()) for cell in cells]
        if is_comment(cells):  # as numpy.savetxt writes a header
            names = names[1:] if self.delimiter == " " else [names[0].lstrip("# "), *names[1:]]
        elif len(names) == self.width - 1 and (not self._like_prose or self._has_row_names()) and (
                len(names) > 1 or self.delimiter == " " and not self._like_prose):
            names.insert(0, "")
        is_named = len(filled(names)) > 1 or extent(names) == self.width <= 2
        fits = len(names) == self.width or len(names) > self.width and self.delimiter != " "
        return names if is_named and fits else []

    def _has_row_names(self) -> bool:
        """R writes no cell above them. They are words, or distinct whole numbers."""
        first = {row[0] for row in self._rows}
        is_whole = "".join(first).isdecimal()
        return 0 not in self._numeric or is_whole and len(first) == len(self._rows)

    def _words(self, names: list[str]) -> set[str]:
        """Those that stand above columns of numbers."""
        return {names[at].lower() for at in self._numeric
                if names and kind(names[at]) in ("text", "styled")}

    def _find_header(self, head: list[Record]) -> tuple[int, BadLine | None]:
        """Sets the names. Gives the table's first line, and what is in doubt about it."""
        given, width = self.file.flags.header, len(self._rows[0])
        worded = [(record, words) for record in head
                  if (words := self._words(self._as_names(record[1])))]
        (top, cells), words = max(worded, key=lambda each: (
            not is_comment(each[0][1]), extent(each[0][1]) <= width, len(each[1]),
            len(filled(each[0][1])) if len(each[1]) > 1 else 0)  # merged titles leave cells empty
        ) if worded else next(((line, cells), set[str]()) for line, cells in head
                              if len(cells) == width and has_number(cells)
                              and not is_comment(cells))
        below = [row for row in self._rows if row is not cells]
        if given is False or not (given or worded or could_be_names(cells, below)):
            return top, None
        names = self._as_names(cells) or cells
        doubt = None if given else self._doubt(names, words, len(names) > len(cells))
        if doubt is None or doubt.flag:
            self.width = max(self.width, extent(names))
            self.names = names[:self.width]
        return top, doubt

    def _doubt(self, names: list[str], words: set[str], is_short: bool) -> BadLine | None:
        """The advice is --header if names are the likelier reading, or else to drop the line."""
        flags = self.file.flags
        asked = {name.lower() for name in [*flags.columns, *flags.ignore, flags.target or ""]}
        if not words & asked and has_number([name for name in names if name.lower() not in words]):
            return BadLine("this could be names (--header), data (--no-header) or neither "
                           "(--drop-lines)", "" if words and is_numeric(names[0]) else "--header")
        may_be_title = self._like_prose and not re.fullmatch(r"0*[01]|.*\D.*", self._rows[0][0])
        if is_short and (may_be_title or not self._has_row_names()):
            return BadLine("the names are one short: the first column is an index (--header), or "
                           "they are no names (--drop-lines)", "--header" * self._has_row_names())
        return None

    def _checked(self, records: Iterator[Record], spacing: int) -> Iterator[Record]:
        """Evens out empty cells at the ends of rows, and marks the lines that are not rows."""
        width, least = self.width, min(self.width, self._numeric[-1] + 1)
        probe, label = self._numeric[0], min(set(range(width)) - set(self._numeric), default=0,
                                             key=lambda at: (not any(self._rows[0][at:at + 1]), at))
        totals = TOTALS - {cell.lower().strip(PERIOD) for cell in self._rows[0]}
        held: list[Record] = []  # rows of totals, unless more rows follow them
        last, title, previous = 0, 0, self._rows[0]
        for record in chain(records, [(0, [])]):
            line, cells = record
            if len(cells) == width and cells[probe][-1:].isdigit() and not held and (
                    line - last <= spacing) and (
                    label == probe or cells[label].lower().strip(PERIOD) not in totals):
                last, title, previous = line, 0, cells
                yield record
                continue
            if len(cells) != width and least <= len(cells) and extent(cells) <= width:
                cells = (cells + [""] * width)[:width]
            if len(cells) == width and cells[label].lower().strip(PERIOD) in totals:
                held.append((last := line, cells))
                continue
            if held and has_number(cells):
                yield from held
                held, totals = [], set()
            while held:
                yield held.pop(0)[0], BadLine("this holds totals, not a trial")
            if not line:
                return
            is_title, words = self._phrases(cells)
            is_repeat = bool(words) and filled(cells) == filled(self.names or [])
            is_new = len(words) > 1 and not is_repeat and not re.search(r"\d", cells[0])
            is_apart = last and line - last > spacing and spacing <= sum(
                not self.file.dropped(between) for between in range(last + 1, line))
            if last and (is_new or title and words or is_apart and (
                    is_title or words or self._is_unlike(cells, previous))):
                yield title or line, BadLine(
                    "a second table or notes begin here (to read what follows, drop the lines "
                    "above instead; to join the two, only the lines between them)",
                    "--drop-lines", f"{title or line}-")
                return
            last, title = line if last or has_number(cells) else 0, (title or line) * is_title
            yield line, BadLine("this holds no numbers") if is_repeat or len(words) > 1 else cells

    def _is_unlike(self, cells: list[str], previous: list[str]) -> bool:
        """Whether it is wider, has a number in a column of text, or could be names."""
        rows = [*self._rows, previous]
        return len(cells) > self.width or could_be_names(cells, rows) or any(
            is_numeric(cell) and all(kind(each) == "text" for each in above)
            for cell, *above in zip(cells, *rows))

    def _phrases(self, cells: list[str]) -> tuple[bool, set[str]]:
        """Whether a line is a title, and else its words if they could name the columns."""
        texts = filled(cells)
        if self.width == 1 or has_number(cells) or not texts or texts[0].startswith("#"):
            return False, set()
        if len(texts) == 1 and texts != filled(self.names or []):
            return len(cells) != self.width or not re.search(r"\d", texts[0]), set()
        cells = [cells[at] for at in self._numeric] if len(cells) == self.width else texts
        words = set(cells) - set(self.file.flags.missing)
        return False, words if all(kind(cell) == "text" for cell in cells) else set()
