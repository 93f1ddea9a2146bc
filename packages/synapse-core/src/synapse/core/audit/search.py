"""Finds the newest entries of a trail by reading its files from their ends."""

from __future__ import annotations

import contextlib
import heapq
import logging
from collections.abc import Callable, Generator
from pathlib import Path

from synapse.core.audit.entries import AuditEntry
from synapse.core.keys import Keyring
from synapse.core.log.lines import STAMP_OF_MARK, is_sound
from synapse.core.log.segments import is_damaged, lines_backwards, list_segments, unpack

Found = tuple[bytes, AuditEntry]


def newest(
    folder: Path, keyring: Keyring, wanted: Callable[[AuditEntry], bool], limit: int | None
) -> list[Found]:
    """The last `limit` wanted entries with their marks, in no order."""
    best: list[tuple[bytes, int, AuditEntry]] = []
    done: set[str] = set()
    order = 0
    for _ in range(3):  # Again if a writer closed its file, and so renamed it, after the listing.
        segments = [each for each in list_segments(folder).values() if each.writer not in done]
        moved = False
        for segment in sorted(segments, key=lambda each: -(each.last or 10**16)):
            if len(best) == limit and segment.last and b"%16d" % segment.last < best[0][0][STAMP_OF_MARK]:
                break
            try:
                with contextlib.closing(_backwards(folder / segment.name, keyring)) as entries:
                    for mark, entry in entries:
                        if len(best) == limit and mark < best[0][0]:
                            break
                        if wanted(entry):
                            order += 1
                            (heapq.heappushpop if len(best) == limit else heapq.heappush)(
                                best, (mark, order, entry)
                            )
                done.add(segment.writer)
            except FileNotFoundError:
                moved = True
        if not moved:
            break
    return [(mark, entry) for mark, _, entry in best]


def _backwards(path: Path, keyring: Keyring) -> Generator[Found, None, None]:
    damaged = 0
    try:
        for batch in lines_backwards(path):
            sound = list(filter(is_sound, batch))
            if len(sound) < len(batch):
                damaged += sum(map(is_damaged, batch))
            for mark, payload in unpack(sound, keyring, path):
                try:
                    yield mark, AuditEntry.from_stored(mark, payload)
                except (ValueError, LookupError, TypeError):
                    damaged += 1
    finally:
        if damaged:
            logging.getLogger("synapse").warning(
                "Damaged audit entries left out of %s: %d. Run `synapse audit verify`.", path, damaged
            )
