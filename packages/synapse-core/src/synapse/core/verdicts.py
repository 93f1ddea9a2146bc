"""A supervisor's signed answer to a proposal. Whatever carries it is not trusted: the gate checks it here."""

from __future__ import annotations

import hashlib
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from synapse.core import plugins
from synapse.core.errors import SynapseError
from synapse.core.proposals import GateProposal

_PURPOSE = "synapse/gates/v1/verdict"


@dataclass(frozen=True, slots=True)
class Verdict:
    approved: bool
    note: str
    signature: str
    """Ed25519, in base64, over `statement`."""


VerdictSource = Callable[[GateProposal], Iterable[Verdict]]
"""A `synapse.verdicts` entry point: the answers that have arrived for a proposal. It must not wait."""


def statement(proposal: GateProposal, approved: bool, note: str) -> bytes:
    """What a supervisor signs: this plan, for this one proposal in this scene, as it was shown to them."""
    fields = {
        "purpose": _PURPOSE,
        "proposal": proposal.proposal_id,
        "scope": proposal.scope,
        "digest": proposal.digest,
        "level": proposal.level.value,
        "shown": hashlib.sha256(str(proposal).encode()).hexdigest(),
        "approved": approved,
        "note": note,
    }
    return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)


def find_verdict(
    proposal: GateProposal, supervisors: Mapping[str, str]
) -> tuple[str, Verdict, dict[str, Any]] | None:
    """The supervisor, their verdict, and the proof of it for the audit trail. A no outranks a yes."""
    for verdict in sorted(_arrived(proposal), key=lambda each: each.approved):
        signed = statement(proposal, verdict.approved, verdict.note)
        for name, key in supervisors.items():
            if _verifies(key, verdict.signature, signed):
                return (
                    name,
                    verdict,
                    {"key": key, "statement": signed.decode(), "signature": verdict.signature},
                )
    return None


def _arrived(proposal: GateProposal) -> list[Verdict]:
    verdicts: list[Verdict] = []
    for name, source in plugins.load_all("synapse.verdicts"):
        try:
            verdicts += source(proposal)
        except (SynapseError, OSError) as error:  # The person at this seat can still decide.
            plugins.log.warning("Cannot look for a supervisor's answer through %s: %s", name, error)
    return verdicts


def _verifies(key: str, signature: str, data: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(b64decode(key)).verify(b64decode(signature), data)
    except (InvalidSignature, ValueError):
        return False
    return True
