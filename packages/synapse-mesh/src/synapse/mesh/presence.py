"""Signed statements of whether an agent is there, and whether it is getting anywhere."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synapse.core.files import patiently
from synapse.mesh.envelope import seconds, timestamp
from synapse.mesh.keyring import Keyring
from synapse.mesh.keys import Identity, record_verifies
from synapse.mesh.lines import Record, parsed
from synapse.mesh.locks import Held, locked
from synapse.mesh.names import is_name

_TAG = "synnoesis/presence/v1"
_MISSED_BEATS = 4


@dataclass(frozen=True, slots=True)
class Presence:
    agent: str
    state: str
    """`online`, `paused`, `stuck`, `offline` (it said goodbye), `lost` (it did not), or `unverified`."""
    detail: str
    record: Record
    """Empty unless verified."""

    @property
    def gives_receipts(self) -> bool:
        return self.record.get("receipts") is True and self.state in ("online", "paused")


def announcement(identity: Identity, via: str, **details: Any) -> bytes:
    fields = {"schema": 1, "agent_id": identity.agent, "online": via == "connect", "via": via}
    return identity.signed_record(_TAG, {**fields, "_at": timestamp(), "seal": identity.seal_key, **details})


def read_presence(agent: str, payload: bytes, keyring: Keyring) -> Presence | None:
    """`agent` is whose topic or file it came from."""
    if not (is_name(agent) and (record := parsed(payload))):
        return None
    key = keyring.key_of(agent)
    if key is None or record.get("agent_id") != agent or not record_verifies(key, _TAG, record):
        return Presence(agent, "unverified", "bad signature" if key else "its key is not pinned", {})
    return Presence(agent, *_state(record), record)


def _state(record: Record) -> tuple[str, str]:
    # A last will is signed on connecting, so its age says nothing.
    if record.get("online") is not True:
        return ("lost", "its connection dropped") if record.get("via") == "lwt" else ("offline", "")
    beat, silence = record.get("beat_sec"), time.time() - (seconds(record.get("_at")) or 0)
    if not isinstance(beat, int | float):
        return "online", "it sends no heartbeat"
    if silence > _MISSED_BEATS * beat:
        return "stuck", f"no heartbeat for {silence:.0f} s"
    if record.get("stuck"):
        return "stuck", str(record["stuck"])[:200]
    return "paused" if record.get("paused") else "online", ""


def state_file(comms: Path, agent: str) -> Path:
    return comms / f"{agent}.state"


def listener_lock(comms: Path, agent: str) -> Path:
    return comms / f".{agent}.listener.lock"


def local_presence(comms: Path, keyring: Keyring) -> list[Presence]:
    found = []
    for file in sorted(comms.glob("*.state")):
        if presence := read_presence(file.stem, patiently(file.read_bytes), keyring):
            # Without a broker, the freed lock stands in for a last will.
            if presence.record.get("online"):
                with contextlib.suppress(Held, PermissionError), locked(listener_lock(comms, file.stem), 0):
                    presence = Presence(file.stem, "lost", "its process ended", presence.record)
            found.append(presence)
    return found
