"""Writes files so that a failure loses neither the old contents nor the new."""
from __future__ import annotations

import contextlib
import os
import stat
from typing import BinaryIO, Iterator

from .terminal import Failure, Status, say


def same_file(one: str | int, other: str | int) -> bool:
    """Whether two paths or descriptors lead to the same regular file, or would once it is made."""
    try:
        status = os.stat(one)
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.stat(other))
    except OSError:
        return (isinstance(one, str) and isinstance(other, str)
                and os.path.realpath(one) == os.path.realpath(other))


@contextlib.contextmanager
def writing(path: str, *, keep_partial: bool = False, mode: int = 0o666) -> Iterator[BinaryIO]:
    """An existing file is replaced only when the new one is complete and on disk.

    With `keep_partial`, a new file grows in place, and what was written survives a failure.
    """
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        with open(1 if path == "-" else path, "wb", closefd=path != "-") as device:
            yield device
        return
    final = draft = os.path.realpath(path)
    if os.path.exists(final):
        if not os.access(final, os.W_OK):
            raise Failure(Status.FILE, f"{path} is read-only")
        mode &= os.stat(final).st_mode
    if os.path.exists(final) or not keep_partial:
        draft = f"{final}.{os.urandom(3).hex()}.partial"
    try:
        file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))
    except OSError as error:
        raise Failure(Status.FILE, f"cannot write {path}: {error.strerror}") from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, final)
    except BaseException:
        if not (keep_partial and os.path.getsize(draft)):
            os.unlink(draft)
        elif draft != final:
            say(f"{path} is unchanged; the results so far are in {draft}")
        raise
