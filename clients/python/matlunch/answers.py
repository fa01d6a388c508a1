"""One reply for a block that went in several requests, or without some of its rows."""
from __future__ import annotations

from typing import Sequence

import numpy as np

from .wire import TRIAL_FIELDS, Reply


class Answers:
    """What has become of the rows of one block so far."""

    def __init__(self, rows: int) -> None:
        self.rows = self.awaited = rows
        self.replies: list[tuple[Sequence[int], Reply]] = []
        self._skipped: list[int] = []
        self._message = ""

    def add(self, places: Sequence[int], reply: Reply) -> None:
        self.replies.append((places, reply))
        self.awaited -= len(places)

    def skip(self, place: int, message: str) -> None:
        self._skipped.append(place)
        self._message = self._message or message
        self.awaited -= 1

    def joined(self, t: int) -> Reply:
        """The last reply, with the loss of them all. A row with no reply has NaN in each field."""
        whole = Reply(self.replies[-1][1] if self.replies else {"ok": True, "t": t})
        if self._skipped:
            whole.update(skipped=sorted(self._skipped), message=self._message)
        if any(reply.lost for _, reply in self.replies):
            whole["lost"] = True
            whole.pop("loss", None)
        elif self.replies:
            whole["loss"] = sum(reply["loss"] for _, reply in self.replies)
        for field in TRIAL_FIELDS:
            found = [(places, np.asarray(reply[field])) for places, reply in self.replies
                     if reply.get(field) is not None]
            if found:
                first = found[0][1]
                whole[field] = np.full((self.rows, *first.shape[1:]), np.nan, first.dtype)
                for places, values in found:
                    whole[field][places] = values
        return whole
