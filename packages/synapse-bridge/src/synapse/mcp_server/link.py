"""The session behind an MCP server. It is opened by the first call, so the tool list never waits for it."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

from synapse.core.errors import SynapseError

if TYPE_CHECKING:
    from synapse.core.session import Session


class SessionLink:
    def __init__(
        self, scene: str | None = None, project: str | None = None, *, session: Session | None = None
    ) -> None:
        if scene is not None and not Path(scene).expanduser().is_file():
            raise SynapseError(
                f"There is no scene file {scene}.",
                hint="Give an absolute path: clients start servers anywhere.",
            )
        self._scene = scene
        self._project = project
        self._session = session
        self._lock = threading.Lock()

    def session(self) -> Session:
        """Raises a `SynapseError` that says what is wrong, and tries again when next asked."""
        from synapse.core.session import Session

        with self._lock:
            if self._session is None:
                self._session = Session.open(self._scene, self._project) if self._scene else Session.connect()
            return self._session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._session:
            self._session.close()
