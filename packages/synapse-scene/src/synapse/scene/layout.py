"""Finds tidy, free places for new nodes. Nodes that were already there never move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from synapse.scene.nodes import Item, Node, Point

COLUMN, ROW = 3.0, 1.25
_CLEAR = (2.0, 0.75)


def place(siblings: Sequence[Node], new: set[str], items: Mapping[str, Item]) -> dict[str, Point]:
    """A position for each name in `new`: downstream of its inputs, else beside everything else."""
    by_name = {node.name: node for node in siblings}
    at = {name: node.position for name, node in by_name.items() if name not in new}
    room = _Room(list(at.values()))
    edges = [x for x, _ in at.values()] + [item.position[0] + item.size[0] - 2 for item in items.values()]
    fresh = (max(edges, default=-COLUMN) + COLUMN, max((y for _, y in at.values()), default=0.0))
    sideways = bool(siblings) and siblings[0].category == "Vop"
    flow, aside = ((COLUMN + 1, 0.0), (0.0, -3 * ROW)) if sideways else ((0.0, -ROW), (COLUMN, 0.0))

    feeds = {
        name: [w.source for w in node.inputs if w and w.source in by_name]
        for name, node in by_name.items()
        if name in new
    }
    try:
        order = list(
            TopologicalSorter(
                {name: [each for each in feeds[name] if each in new] for name in feeds}
            ).static_order()
        )
    except CycleError:
        order = list(feeds)
    for name in order:
        sources = [at[each] for each in feeds[name] if each in at]
        if sources:
            xs, ys = [x for x, _ in sources], [y for _, y in sources]
            x, y = (max(xs), sum(ys) / len(ys)) if sideways else (sum(xs) / len(xs), min(ys))
            at[name] = room.claim((x + flow[0], y + flow[1]), aside)
        else:
            at[name] = room.claim(fresh, aside)
    return {name: at[name] for name in order}


class _Room:
    def __init__(self, taken: Sequence[Point]) -> None:
        self._cells: dict[tuple[int, int], list[Point]] = {}
        self._last: dict[Point, Point] = {}
        for point in taken:
            self._cells.setdefault(_cell(point), []).append(point)

    def claim(self, wanted: Point, step: Point) -> Point:
        point = self._last.get(wanted, wanted)
        while self._crowded(point):
            point = (point[0] + step[0], point[1] + step[1])
        self._last[wanted] = point = (round(point[0], 3), round(point[1], 3))
        self._cells.setdefault(_cell(point), []).append(point)
        return point

    def _crowded(self, point: Point) -> bool:
        column, row = _cell(point)
        return abs(point[0]) + abs(point[1]) < 1e9 and any(
            abs(x - point[0]) < _CLEAR[0] and abs(y - point[1]) < _CLEAR[1]
            for across in (-1, 0, 1)
            for down in (-1, 0, 1)
            for x, y in self._cells.get((column + across, row + down), ())
        )


def _cell(point: Point) -> tuple[int, int]:
    return int(point[0] // _CLEAR[0]), int(point[1] // _CLEAR[1])
