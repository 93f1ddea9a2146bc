"""Why a scene file could not be read, and what to do about it."""

from __future__ import annotations

from typing import ClassVar

_RESTORE = "Copy the file again, or use an earlier save from the backup folder beside it."


class HipError(Exception):
    """A scene file cannot be read. `message` gives the cause and `hint` the next step."""

    code: ClassVar[str] = "unreadable_file"

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"


class MissingFile(HipError):
    """Nothing exists at the path."""

    code = "missing_file"


class NotAFile(HipError):
    """The path names a folder, a pipe or a device."""

    code = "not_a_file"


class EmptyFile(HipError):
    """The file has no bytes."""

    code = "empty_file"


class ForeignFile(HipError):
    """The file is not a Houdini scene."""

    code = "foreign_file"


class CutFile(HipError):
    """The file stops before its end marker."""

    code = "cut_file"


class DamagedFile(HipError):
    """Part of the file is not what Houdini writes."""

    code = "damaged_file"


class PastLimit(HipError):
    """The file is larger or more deeply nested than this reader accepts."""

    code = "past_limit"


class Malformed(ValueError):
    """Raised by a record's parser, which does not know the names of the record or the file."""


def cut(file: str) -> CutFile:
    return CutFile(
        f"{file} is cut short: its end marker is missing.",
        f"If it is still being saved or copied, wait and try again. {_RESTORE}",
    )


def damaged(file: str, cause: str) -> DamagedFile:
    return DamagedFile(f"{file} is damaged: {cause}.", _RESTORE)


def damaged_record(file: str, record: str, cause: object) -> DamagedFile:
    return damaged(file, f"in record {record[:200]!r}, {str(cause)[:200]}")


def past_limit(file: str, what: str) -> PastLimit:
    return PastLimit(f"{file} {what}.", "Open it in Houdini and save the part you need as a smaller scene.")
