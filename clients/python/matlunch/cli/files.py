"""Writes files so that a failure loses neither the old contents nor the new."""
from __future__ import annotations

import contextlib
import fcntl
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


def inherited(path: str) -> int | None:
    """The descriptor by which the caller has this file open for us, as in /dev/stdout >> log."""
    if path in ("-", os.devnull):
        return 1 if path == "-" else None
    for descriptor in sorted(map(int, os.listdir("/dev/fd")), key=lambda each: (each == 0, each)):
        with contextlib.suppress(OSError):
            writable = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
            if (writable and os.get_inheritable(descriptor)
                    and os.path.samestat(os.stat(path), os.stat(descriptor))):
                return descriptor
    return None


def drafts_of(path: str) -> list[str]:
    """What runs that stopped have left beside the file."""
    import glob

    return glob.glob(glob.escape(os.path.realpath(path)) + ".*.partial")


def copy_permissions(source: str, draft: int, mode: int) -> bool:
    """Gives the draft the file's owner, access list and mode. False if it cannot pass for it."""
    import shutil

    status = os.stat(source)
    try:
        os.fchown(draft, status.st_uid, status.st_gid)
        shutil.copystat(source, f"/dev/fd/{draft}")
        os.fchmod(draft, status.st_mode & mode)
        os.utime(draft)
    except OSError:
        return False
    return status.st_nlink == 1


def replace(final: str, draft: BinaryIO, mode: int) -> None:
    """A file of another user's, or one with a second name, is overwritten in place."""
    import shutil

    if not os.path.exists(final) or copy_permissions(final, draft.fileno(), mode):
        os.replace(draft.name, final)
        return
    if os.stat(final).st_mode & 0o777 & ~mode:
        os.chmod(final, os.stat(final).st_mode & mode)
    with open(draft.name, "rb") as source, open(final, "wb") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.fsync(target.fileno())
    os.unlink(draft.name)


@contextlib.contextmanager
def writing(path: str, *, keep_partial: bool = False, mode: int = 0o7777,
            begun: str | None = None) -> Iterator[BinaryIO]:
    """An existing file is replaced only when the new one is complete and on disk.

    keep_partial  a new file grows in place, and what was written survives a failure
    mode          the most that the file may permit
    begun         the file itself or one of its drafts, to be added to
    """
    descriptor = inherited(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path if descriptor is None else os.dup(descriptor), "wb") as device:
            yield device
        return
    final = os.path.realpath(path)
    exists = os.path.exists(final)
    if exists and not os.access(final, os.W_OK):
        raise Failure(Status.FILE, f"{path} is read-only")
    draft = (os.path.realpath(begun) if begun else
             f"{final}.{os.urandom(3).hex()}.partial" if exists or not keep_partial else final)
    first_mode = 0o600 if exists else mode & 0o666
    try:
        file = open(draft, "ab" if begun else "xb",
                    opener=lambda name, flags: os.open(name, flags, first_mode))
    except OSError as error:
        raise Failure(Status.FILE, f"cannot write {path}: {error.strerror}") from None
    complete = False
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            complete = True
            if draft != final:
                replace(final, file, mode)
    except BaseException:
        if complete:
            say(f"{path} could not be replaced; its new contents are in {draft}")
        elif not (keep_partial and os.path.getsize(draft)):
            os.unlink(draft)
        elif draft != final:
            say(f"{path} is unchanged; the results so far are in {draft}")
        raise
