"""A shelf's vectors. They are a cache: kept per user, encrypted like any log, and made again if lost."""

from __future__ import annotations

import base64
import contextlib
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from synapse.core.errors import SynapseError
from synapse.core.log import DurableLog
from synapse.memory.shelf import Shelf

Floats = NDArray[np.float32]
_SCALE = 300.0  # A unit vector's components seldom pass 0.4, so this fills a byte.
_SILENCE = xxh3_64_intdigest(b"")
_SHORTLIST, _CHUNK = 3000, 4096


class Vectors:
    def __init__(self, shelf: Shelf, folder: Path) -> None:
        self._shelf, self._log = shelf, DurableLog(folder)
        self._matrix: NDArray[np.int8] = np.zeros((0, 0), np.int8)
        self._signs: NDArray[np.uint64] = np.zeros((0, 0), np.uint64)
        self._present: NDArray[np.bool_] = np.zeros(0, np.bool_)
        self._seen = 0
        self.missing: dict[int, list[int]] = {}
        """The rows that have no vector yet, by the digest of their text."""
        self.take_new_rows()
        self._load()

    def take_new_rows(self) -> None:
        digests, records = self._shelf.table.digests, self._shelf.records
        for row in range(self._seen, len(digests)):
            if records[row] and digests[row] != _SILENCE:
                self.missing.setdefault(digests[row], []).append(row)
        self._seen = len(digests)

    def add(self, digests: Sequence[int], vectors: Floats) -> None:
        packed = np.clip(np.rint(vectors * _SCALE), -127, 127).astype(np.int8)
        self._place(digests, packed)
        with contextlib.suppress(SynapseError):  # A full disk costs the next process some time, no more.
            self._log.append(
                {"digests": list(digests), "vectors": base64.b64encode(packed.tobytes()).decode()}
            )

    def cosines(self, question: Floats, rows: Iterable[int], more: int) -> dict[int, float]:
        if not self._present.any():
            return {}
        given = np.fromiter((row for row in rows if row < len(self._present)), np.int64)
        pool = np.concatenate([given, self._shortlist(question)])
        scores = np.concatenate(
            [
                self._matrix[pool[at : at + _CHUNK]].astype(np.float32) @ question
                for at in range(0, len(pool), _CHUNK)
            ]
        )
        closest = len(given) + np.argsort(-scores[len(given) :])[:more]
        taken = np.concatenate([np.arange(len(given)), closest])
        return dict(zip(pool[taken].tolist(), (scores[taken] / _SCALE).tolist(), strict=True))

    def close(self) -> None:
        self._log.close()

    def _shortlist(self, question: Floats) -> NDArray[np.intp]:
        """The rows whose signs agree most with the question's. Older numpy cannot count bits, so takes all."""
        size = min(self._seen, len(self._present))
        if size <= _SHORTLIST or not hasattr(np, "bitwise_count"):
            return np.arange(size)
        distance = np.zeros(size, np.uint16)
        for column, bits in zip(self._signs, _signs(question[None])[0], strict=True):
            distance += np.bitwise_count(column[:size] ^ bits)
        return np.argpartition(distance, _SHORTLIST)[:_SHORTLIST]

    def _load(self) -> None:
        try:
            batches = self._log.read()
        except SynapseError:
            shutil.rmtree(self._log.folder, ignore_errors=True)
            return
        while batches:
            batch = batches.pop()
            packed = np.frombuffer(base64.b64decode(batch["vectors"]), np.int8)
            self._place(batch["digests"], packed.reshape(len(batch["digests"]), -1))

    def _place(self, digests: Sequence[int], packed: NDArray[np.int8]) -> None:
        pairs = [(row, at) for at, digest in enumerate(digests) for row in self.missing.pop(digest, ())]
        if not pairs:
            return
        rows, sources = np.array(pairs).T
        signs = _signs(packed[sources])
        if (have := len(self._present)) < self._seen:
            room = self._seen + self._seen // 8 + 64
            matrix, bits = (
                np.zeros((room, packed.shape[1]), np.int8),
                np.zeros((signs.shape[1], room), np.uint64),
            )
            if have:
                matrix[:have], bits[:, :have] = self._matrix, self._signs
            self._matrix, self._signs, self._present = matrix, bits, np.pad(self._present, (0, room - have))
        self._matrix[rows], self._signs[:, rows], self._present[rows] = packed[sources], signs.T, True


def _signs(vectors: Floats | NDArray[np.int8]) -> NDArray[np.uint64]:
    whole_words = vectors.shape[1] // 64 * 64
    return np.packbits(vectors[:, :whole_words] > 0, axis=1).view(np.uint64)
