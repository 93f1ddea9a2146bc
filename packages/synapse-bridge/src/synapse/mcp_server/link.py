"""The session behind an MCP server. It is opened by the first call, so the tool list never waits for it."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Self

from synapse.core.errors import SynapseError

if TYPE_CHECKING:
    from synapse.core.session import Session
    from synapse.server.client import Client

_MOST_CONNECTED = 16
_MOST_REMEMBERED = 1000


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
        self._clients: dict[object, Client] = {}
        self._lock = threading.Lock()

    def session(self, conversation: object = None) -> Session:
        """Raises a `SynapseError` that says what is wrong, and tries again when next asked."""
        from synapse.core.session import Session

        with self._lock:
            if self._session is None and self._scene:
                self._session = Session.open(self._scene, self._project)
            return self._session or Session(self._client(conversation), owner=False)

    def _client(self, conversation: object) -> Client:
        """Each conversation has its own, so that one's choice of Houdini never moves another."""
        from synapse.server.client import Client

        self._clients[conversation] = client = self._clients.pop(conversation, None) or Client()
        if len(self._clients) > _MOST_CONNECTED:
            list(self._clients.values())[-_MOST_CONNECTED - 1].hang_up()
        if len(self._clients) > _MOST_REMEMBERED:
            self._clients.pop(next(iter(self._clients))).close()
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self._session, *self._clients.values()):
            if each:
                each.close()
