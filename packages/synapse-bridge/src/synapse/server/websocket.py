"""`SynapseServer`. Importing this costs almost nothing: the rest loads when the server starts."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from synapse.core.errors import SynapseError

if TYPE_CHECKING:
    from synapse.core.session import Session
    from synapse.server.listener import Listener
    from synapse.server.resilience import RateLimiter

DEFAULT_PORT = 9999


def chosen_port() -> int | None:
    """The port in SYNAPSE_PORT."""
    text = os.environ.get("SYNAPSE_PORT", "").strip()
    if text and not (text.isdecimal() and len(text) < 6 and int(text) < 65536):
        raise SynapseError(f"SYNAPSE_PORT is {text!r}.", hint="Set it to a port number, or unset it.")
    return int(text) if text else None


class SynapseServer:
    """Serves a session over a WebSocket, to whoever has a token.

    `session` may be a function that gives one. By default it is this Houdini's, or else an empty scene.
    `port` defaults to SYNAPSE_PORT or 9999; 0 takes any; with `failover` a taken port gives way to the next.
    `announce` gets the line that says where it listens, or why a start in the background failed.
    """

    def __init__(
        self,
        port: int | None = None,
        host: str = "127.0.0.1",
        *,
        session: Session | Callable[[], Session] | None = None,
        failover: bool = True,
        certfile: str | os.PathLike[str] | None = None,
        keyfile: str | os.PathLike[str] | None = None,
        rate_limiter: RateLimiter | None = None,
        announce: Callable[[str], object] = print,
    ) -> None:
        self.host = host
        self.session: Session | None = None
        self.error: Exception | None = None
        self._wanted_port, self._failover, self._given = port, failover, session
        self._tls = (os.fspath(certfile) if certfile else None, os.fspath(keyfile) if keyfile else None)
        self._rate_limiter, self._announce = rate_limiter, announce
        self._listener: Listener | None = None
        self._own_session: Session | None = None
        self._starter: threading.Thread | None = None
        self._lock = threading.RLock()

    @property
    def is_running(self) -> bool:
        return self._listener is not None

    @property
    def port(self) -> int | None:
        """Once it runs, the port that it really has."""
        return self._listener.endpoint.port if self._listener else self._wanted_port

    @property
    def url(self) -> str | None:
        return self._listener.endpoint.url if self._listener else None

    def start(self, *, wait: bool = True) -> None:
        """With `wait=False` it returns at once, and imports and all the rest happen on another thread."""
        self.error = None
        if wait:
            self._start()
        else:
            self._starter = threading.Thread(target=self._start_unattended, name="synapse start", daemon=True)
            self._starter.start()

    def wait_until_ready(self, timeout: float | None = None) -> bool:
        """After `start(wait=False)`: whether it runs. If the start failed, `error` says why."""
        if self._starter:
            self._starter.join(timeout)
        return self.is_running

    def stop(self) -> None:
        self.wait_until_ready()
        with self._lock:
            listener, self._listener = self._listener, None
            own, self._own_session = self._own_session, None
            if listener:
                listener.close()
            if own:
                own.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _start_unattended(self) -> None:
        try:
            self._start()
        except Exception as error:
            self.error = error
            self._announce(f"Synapse did not start: {error}")

    def _start(self) -> None:
        from synapse.core.session import Session
        from synapse.server.access import check_exposure
        from synapse.server.dispatch import Dispatcher
        from synapse.server.listener import Listener

        with self._lock:
            if self._listener:
                return
            check_exposure(self.host, self._tls[0])
            port = next(each for each in (self._wanted_port, chosen_port(), DEFAULT_PORT) if each is not None)
            session = self._given() if callable(self._given) else self._given or Session.embedded()
            notes = []
            if session is None:
                session = self._own_session = self._own_session or Session.open()
                notes.append("This is not Houdini, so it is an empty standalone scene.")
            dispatcher = Dispatcher(session)
            dispatcher.vitals.limiter = self._rate_limiter or dispatcher.vitals.limiter
            self.session = session
            self._listener = Listener(dispatcher, self.host, port, self._failover, *self._tls)
            if port not in (0, self.port):
                notes.append(f"Port {port} was taken.")
            started = f"Synapse started on port {self.port}: {dispatcher.scene} at {self.url}"
            self._announce("\n".join((started, *notes)))
