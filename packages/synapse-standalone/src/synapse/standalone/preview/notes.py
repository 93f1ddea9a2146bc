"""Where the picture differs from the stage, said once for each kind of difference."""

from __future__ import annotations


class Notes:
    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}

    def add(self, remark: str, subject: object = None) -> None:
        subjects = self._subjects.setdefault(remark, {})
        if subject is not None:
            subjects[str(subject)] = None

    def lines(self) -> list[str]:
        lines = []
        for remark, subjects in self._subjects.items():
            shown = ", ".join(each[-160:] for each in list(subjects)[:2])
            more = f" and {len(subjects) - 2} more" if len(subjects) > 2 else ""
            lines.append(f"{remark}: {shown}{more}." if subjects else f"{remark}.")
        return lines
