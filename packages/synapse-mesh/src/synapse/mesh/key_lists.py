"""Signed key lists: an authority vouches for keys, so that each seat pins only the authority by hand."""

from __future__ import annotations

import time

from synapse.core.errors import Refusal
from synapse.mesh.keyring import Keyring, new_entry
from synapse.mesh.keys import Identity, checked_key, record_verifies
from synapse.mesh.lines import VERSION, parsed, require_known_version
from synapse.mesh.names import checked_name

_TAG = "synapse/mesh/v1/key-list"


class BadKeyList(Refusal):
    code = "bad_key_list"


def signed_list(identity: Identity, keyring: Keyring) -> bytes:
    agents = {name: [entry["pubkey"], entry.get("seal", "")] for name, entry in keyring.agents.items()}
    record = {"version": VERSION, "by": identity.agent, "serial": time.time_ns() // 1000, "agents": agents}
    return identity.signed_record(_TAG, record)


def apply_list(keyring: Keyring, data: bytes) -> list[str]:
    """Make the keys that its author vouches for match the list. Keys pinned otherwise stay as they are."""
    record = parsed(data)
    author, serial, listed = record.get("by"), record.get("serial"), record.get("agents")
    if not (isinstance(author, str) and isinstance(serial, int) and isinstance(listed, dict)):
        raise BadKeyList("That is not a signed key list.", hint="Make one with keyring --publish FILE.")
    with keyring.changing() as agents:
        authority = agents.get(author, {})
        if "authority_serial" not in authority:
            raise BadKeyList(
                f"{author[:80]!r} is not an authority here.", hint="Pin it, then run keyring --authority ID."
            )
        if not record_verifies(authority["pubkey"], _TAG, record):
            raise BadKeyList(f"The list does not bear the signature of {author}.", hint="Get it again.")
        require_known_version(record, "The key list")
        if serial < authority["authority_serial"]:
            raise BadKeyList(f"A newer list from {author} is already in use.")
        authority["authority_serial"] = serial
        vouched = {name for name, entry in agents.items() if entry.get("vouched_by") == author}
        others = {name.lower(): entry for name, entry in agents.items() if name not in vouched}
        changes = [f"removed {name}" for name in sorted(vouched - listed.keys())]
        for name in vouched - listed.keys():
            del agents[name]
        for name, keys in listed.items():
            if not (isinstance(keys, list) and len(keys) == 2 and name == checked_name(name)):
                raise BadKeyList(f"The list's entry for {name} is damaged.", hint="Get it again.")
            key = checked_key(str(keys[0]))
            if name.lower() in others:
                if others[name.lower()]["pubkey"] != key:
                    changes.append(f"kept the different key pinned here for {name}")
                continue
            if name not in agents or agents[name]["pubkey"] != key:
                changes.append(f"{'rotated' if name in agents else 'added'} {name}")
                agents[name] = new_entry(key, author) | {"vouched_by": author}
            if keys[1]:
                agents[name]["seal"] = keys[1]
    return changes
