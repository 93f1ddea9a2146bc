"""`Models`: choose, check and open models. It is also what a panel finds as its `ModelSetup`."""

from __future__ import annotations

from synapse.agent.conversations import Conversation, delete_conversation, saved_conversations
from synapse.agent.providers import keys
from synapse.agent.providers.errors import ModelError
from synapse.agent.providers.model import Model
from synapse.agent.providers.settings import Settings, checked_address, parse_choice, provider_name
from synapse.agent.scene_access import project_of
from synapse.agent.tier import NO_MODEL, AgentTier
from synapse.core.errors import Refusal, SynapseError, did_you_mean
from synapse.core.model_setup import (
    Choice,
    Connection,
    ModelSetup,
    ProviderInfo,
    SavedConversation,
    SavedTurn,
    TurnReceipt,
)
from synapse.core.places import current_project
from synapse.core.policy import PolicyFiles
from synapse.core.receipts import Receipt
from synapse.core.session import Session


class Models(ModelSetup):
    def providers(self) -> list[ProviderInfo]:
        settings, policy = Settings.load(), PolicyFiles(current_project()).current()
        return [
            ProviderInfo(
                each.name,
                each.title,
                each.base_url,
                each.is_local(policy),
                each.needs_key,
                keys.find_key(each)[1],
                each.barred(policy) if each.base_url else "",
            )
            for each in map(settings.named, settings.names())
        ]

    def models(self, provider: str) -> list[str]:
        with Model(Settings.load().named(provider), "") as model:
            return model.listed()

    def chosen(self) -> Choice | None:
        return Settings.load().chosen()

    def choose(self, provider: str, model: str) -> None:
        settings = Settings.load()
        choice = parse_choice(f"{provider}/{model.strip()}")
        found = settings.named(choice.provider)
        if why := found.barred(PolicyFiles(current_project()).current(), choice.model):
            raise ModelError(why, hint="Choose a local model.", code="barred")
        settings.provider, settings.model = found.name, choice.model
        settings.save()

    def set_address(self, provider: str, base_url: str) -> None:
        """An empty address puts the usual one back."""
        settings, name = Settings.load(), provider_name(provider)
        if base_url.strip():
            settings.addresses[name] = checked_address(name, base_url)
        else:
            settings.addresses.pop(name, None)
        settings.save()

    def store_key(self, provider: str, key: str) -> None:
        keys.store_key(Settings.load().named(provider), key)

    def check(self, provider: str, model: str | None = None) -> Connection:
        """Lists the models and, given one, asks it for a word, since some providers list for anyone."""
        names: tuple[str, ...] = ()
        try:
            found = Settings.load().named(provider)
            with Model(found, model or "") as opened:
                try:
                    names = tuple(opened.listed())
                except ModelError as error:
                    if not model or error.code != "not_found":  # Some gateways have no list.
                        raise
                if model:
                    opened.complete("Say OK.", max_tokens=16, timeout=120)
        except (SynapseError, OSError) as error:
            close = did_you_mean(model, names) if model and model not in names else ""
            return Connection(False, f"{error} {close}".strip(), names)
        if not names and not model:
            return Connection(False, f"{found.title} is running, and has no model. Download one into it.")
        count = f"{len(names)} model{'s' * (len(names) != 1)}"
        return Connection(True, f"{model} answers." if model else f"{found.title} offers {count}.", names)

    def open(self, name: str | None = None) -> Model:
        """The model `PROVIDER/MODEL`, or the chosen one. Close it, or use it in a `with`."""
        settings = Settings.load()
        if (choice := parse_choice(name) if name else settings.chosen()) is None:
            raise ModelError(NO_MODEL, code="no_model")
        return Model(settings.named(choice.provider), choice.model)

    def tier(self, session: Session, conversation: str | None = None) -> AgentTier:
        return AgentTier(session, conversation)

    def conversations(self, session: Session) -> list[SavedConversation]:
        return saved_conversations(project_of(session))

    def transcript(self, session: Session, conversation: str) -> list[SavedTurn]:
        return Conversation(project_of(session), conversation).turns

    def delete_conversation(self, session: Session, conversation: str) -> None:
        delete_conversation(project_of(session), conversation)

    def revert_turn(self, session: Session, turn: TurnReceipt) -> Receipt:
        """All of its edits or none, as one edit."""
        if not turn.edits:
            raise Refusal("That turn made no edit to take back.", code="nothing_to_undo")
        return session.call("synapse_revert", receipt=" ".join(turn.edits))
