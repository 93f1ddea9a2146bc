"""Finds the other pieces, and a studio's own additions, through entry points."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, distributions
from typing import Any

log = logging.getLogger("synapse")


def declared(group: str) -> dict[str, EntryPoint]:
    """The entry points of a group by name, in a fixed order, not yet imported."""
    points = _installed(tuple(sys.path)).select(group=group)
    return {point.name: point for point in sorted(points, key=lambda point: point.name)}


@lru_cache(maxsize=1)
def _installed(search_path: tuple[str, ...]) -> EntryPoints:
    # One scan reads a file in every installed distribution, so all the groups share it.
    found = [point for each in distributions() for point in each.entry_points]
    return EntryPoints(reversed(found))  # Of two with one name, the earlier on the path must win.


def load_all(group: str) -> Iterator[tuple[str, Any]]:
    """Import each entry point. One that fails is reported, and the rest still load."""
    for name, point in declared(group).items():
        try:
            loaded = point.load()
        except Exception as error:
            log.warning("The %s entry point %r (%s) did not load: %r", group, name, point.value, error)
        else:
            yield name, loaded
