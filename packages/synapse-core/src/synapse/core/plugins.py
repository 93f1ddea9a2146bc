"""Finds the other pieces, and a studio's own additions, through entry points."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from importlib.metadata import EntryPoint, entry_points
from typing import Any

log = logging.getLogger("synapse")


def declared(group: str) -> dict[str, EntryPoint]:
    """The entry points of a group by name, in a fixed order, not yet imported."""
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


def load_all(group: str, broken: list[str] | None = None) -> Iterator[tuple[str, Any]]:
    """Import each entry point. One that fails is reported, and the rest still load."""
    for name, point in declared(group).items():
        try:
            loaded = point.load()
        except Exception as error:
            report = f"{group} entry point {name!r} ({point.value}) did not load: {error!r}"
            log.warning(report)
            if broken is not None:
                broken.append(report)
        else:
            yield name, loaded
