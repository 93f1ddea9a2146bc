"""Puts a model on the mesh. It answers verified text from the agents that it is told to, and has no tools."""

from __future__ import annotations

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Collection

from synapse.core.errors import SynapseError
from synapse.mesh.envelope import Envelope, Message
from synapse.mesh.follower import Follower
from synapse.mesh.listener import Listener
from synapse.mesh.mesh import Mesh
from synapse.mesh.rates import Rate

log = logging.getLogger("synapse.mesh")

WARNING = "[A model wrote this reply. The signature proves who sent it, not that it is right.]"
_POLL = 0.05
_RETRY_PAUSES = (5.0, 30.0)


class Runner:
    """`answer` turns a message into the text of its reply. `patience` is how long it may take, in seconds."""

    def __init__(
        self,
        mesh: Mesh,
        answer: Callable[[Message], str],
        respond_to: Collection[str],
        *,
        most_replies: int = 20,
        window: float = 600.0,
        patience: float = 120.0,
        listener: Listener | None = None,
    ) -> None:
        self.listener = listener or Listener(mesh)
        self.listener.trouble = self._trouble
        self._mesh = mesh
        self._answer = answer
        self._respond_to = {mesh.address(each) for each in respond_to} - {mesh.agent}
        self._rate = Rate(most_replies, window)
        self._patience = patience
        self._busy_since: float | None = None
        self._failure: Exception | None = None

    def run(self) -> None:
        """Until the listener is stopped. Mail not yet answered is answered at the next start."""
        with self.listener.claimed():
            follower = Follower(self._mesh.inbox, "answered")
            follower.begin()
            worker = threading.Thread(target=self._work, args=(follower,), name="mesh-runner", daemon=True)
            worker.start()
            try:
                self.listener.serve()
            finally:
                self.listener.stop()
                worker.join(1.0)
        if self._failure:
            raise self._failure

    def _work(self, follower: Follower) -> None:
        try:
            while not self.listener.stopping.wait(_POLL):
                for message in follower.unseen():
                    if self._wants(message) and not (self._wait_for_turn() and self._reply(message)):
                        return
                    follower.mark([message])
        except Exception as error:  # `run` raises it, so that no dead runner looks online.
            self._failure = error
            self.listener.stop()

    def _wants(self, message: Message) -> bool:
        return (
            message.kind == "text"
            and message.sender in self._respond_to
            and message.urgency != "fyi"
            and message.hops < self._mesh.settings.max_hops
        )

    def _wait_for_turn(self) -> bool:
        while self.listener.paused or not self._rate.allows():
            if self.listener.stopping.wait(_POLL):
                return False
        return not self.listener.stopping.is_set()

    def _reply(self, message: Message) -> bool:
        mesh = self._mesh
        seal_key = mesh.seal_key_of(message.sender) if message.encrypted else None
        if message.encrypted and not seal_key:
            text, urgency = (
                f"{mesh.agent} has no key to encrypt a reply with. Send it your keyring export.",
                "fyi",
            )
        else:
            text, urgency = self._text_for(message)
        # Should a kill make us answer twice, both replies have one nonce, and the recipient keeps one.
        nonce = hashlib.sha256(f"{mesh.agent} {message.id}".encode()).hexdigest()[:16]
        hops = message.hops + 1
        reply = Envelope.signed(
            mesh.identity, message.sender, text, urgency=urgency, hops=hops, seal_key=seal_key, nonce=nonce
        )
        return not self.listener.stopping.is_set() and self.listener.post(reply)

    def _text_for(self, message: Message) -> tuple[str, str]:
        for pause in (*_RETRY_PAUSES, 0):
            self._busy_since = time.monotonic()
            try:
                return f"{WARNING}\n{self._answer(message)}", "normal"
            except SynapseError as error:
                log.warning("The model did not answer %s: %s", message.id, error)
                code = error.code
            finally:
                self._busy_since = None
            if code not in ("unreachable", "rate_limited") or self.listener.stopping.wait(pause):
                break
        return f"{self._mesh.agent} could not answer {message.id} ({code}). Send it again later.", "fyi"

    def _trouble(self) -> str:
        busy = time.monotonic() - (self._busy_since or time.monotonic())
        return f"it has been on one message for {busy:.0f} s" if busy > self._patience else ""
