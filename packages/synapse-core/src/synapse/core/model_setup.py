"""Where a user interface meets whatever talks to models: providers, keys, turns and saved conversations.

Keys go through these methods only, never through a tool's arguments. Any method may wait on the network or the
keyring, so keep them off a UI thread. Failures are `SynapseError`s, worded for the person.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from synapse.core import plugins
from synapse.core.receipts import Receipt
from synapse.core.session import Session
from synapse.core.tiers import Reply, Tier

GROUP = "synapse.model_setup"


@dataclass(frozen=True, slots=True)
class ProviderInfo:
    name: str
    title: str
    base_url: str
    """Empty until the person gives one, for a custom endpoint."""
    local: bool
    """What is sent stays on this machine, or on one that the studio calls its own."""
    needs_key: bool
    key_source: Literal["environment", "keyring"] | None
    barred: str = ""
    """Why the studio does not allow it, or "" when it does."""


@dataclass(frozen=True, slots=True)
class Choice:
    provider: str
    model: str


@dataclass(frozen=True, slots=True)
class Connection:
    """What a check found. `text` says what is wrong, and the next step."""

    ok: bool
    text: str
    models: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TurnReceipt:
    """What one request to a model did and cost. A model tier's reply holds its fields as `data["turn"]`."""

    id: str
    conversation: str
    provider: str
    model: str
    ended: str
    """`done`, `stopped`, `rounds`, `time`, `tokens`, `needs_approval`, `declined`, `length` or `error`."""
    rounds: int
    input_tokens: int
    """All that the model read, the cached part included."""
    cached_tokens: int
    output_tokens: int
    seconds: float
    edits: tuple[str, ...]
    """The receipts that Revert takes back, oldest first."""
    sent_to: str
    local: bool
    sent_bytes: int
    sent: tuple[str, ...]
    """What was sent, in a few words each, such as "result of synapse_inspect_node /obj/geo1"."""
    text: str
    """One line for the person."""

    @classmethod
    def of(cls, reply: Reply) -> TurnReceipt | None:
        """None where no model answered."""
        fields = reply.data.get("turn")
        if not fields:
            return None
        return cls(**{**fields, "edits": tuple(fields["edits"]), "sent": tuple(fields["sent"])})


@dataclass(frozen=True, slots=True)
class SavedConversation:
    id: str
    title: str
    updated_at: float
    """Seconds since the epoch."""
    turns: int


@dataclass(frozen=True, slots=True)
class SavedTurn:
    request: str
    reply: str
    receipt: TurnReceipt | None
    """None for a turn that a crash cut short."""


class Completion(Protocol):
    @property
    def text(self) -> str: ...


class Completer(Protocol):
    def complete(self, prompt: str, *, system: str = "", max_tokens: int | None = None) -> Completion:
        """One answer, with no tools."""


class ModelSetup(Protocol):
    def open(self, name: str | None = None) -> AbstractContextManager[Completer]:
        """The model `PROVIDER/MODEL`, or the chosen one."""

    def providers(self) -> list[ProviderInfo]: ...

    def models(self, provider: str) -> list[str]:
        """Asked of the provider itself."""

    def chosen(self) -> Choice | None: ...

    def choose(self, provider: str, model: str) -> None:
        """Saved for this user. Open conversations use it from their next turn."""

    def set_address(self, provider: str, base_url: str) -> None:
        """Move a provider, or add an OpenAI-compatible one under a new name."""

    def store_key(self, provider: str, key: str) -> None:
        """Keep it in the system keyring. An empty key removes the stored one."""

    def check(self, provider: str, model: str | None = None) -> Connection:
        """Never raises, and sends nothing of the scene."""

    def tier(self, session: Session, conversation: str | None = None) -> Tier:
        """For `TieredRouter(session, tiers=[...])`: a new conversation, or the saved one with this id."""

    def conversations(self, session: Session) -> list[SavedConversation]:
        """This user's, in the session's project, newest first."""

    def transcript(self, session: Session, conversation: str) -> list[SavedTurn]: ...

    def delete_conversation(self, session: Session, conversation: str) -> None: ...

    def revert_turn(self, session: Session, turn: TurnReceipt) -> Receipt:
        """Take back all of a turn's edits."""


def find_model_setup() -> ModelSetup | None:
    """None where synapse-agent is not installed."""
    for _, make in plugins.load_all(GROUP):
        setup: ModelSetup = make()
        return setup
    return None
