"""API keys: read from the environment or the system keyring, and struck out of any text that holds one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Literal

from synapse.agent.providers.errors import ModelError
from synapse.agent.providers.settings import Provider

_SERVICE = "synapse-models"
_SHORTEST = 12  # Local servers take placeholders such as "ollama", which are also plain words.
_KEY_SHAPES = re.compile(r"\b(?:sk-ant-|sk-proj-|nvapi-|AIza)[\w-]{20,}")
_STRUCK = "[key removed]"


def find_key(provider: Provider) -> tuple[str, Literal["environment", "keyring"] | None]:
    for variable in provider.key_variables:
        if key := os.environ.get(variable, "").strip():
            return key, "environment"
    try:
        import keyring

        stored = keyring.get_password(_SERVICE, provider.name)
    except Exception:  # No keyring, or a locked or broken one: each backend has errors of its own.
        stored = None
    return (stored, "keyring") if stored else ("", None)


def checked_key(provider: Provider, key: str) -> str:
    """An HTTP library would quote an unfit key in its error."""
    if not re.fullmatch(r"[!-~]*", key):
        raise ModelError(
            f"The key for {provider.title} has a space or an unusual character in it.",
            hint=provider.key_hint,
            code="bad_key",
        )
    return key


def store_key(provider: Provider, key: str) -> None:
    key = checked_key(provider, key.strip())
    try:
        import keyring.errors

        if key:
            keyring.set_password(_SERVICE, provider.name, key)
            if keyring.get_password(_SERVICE, provider.name) != key:  # A disabled keyring drops it silently.
                raise keyring.errors.PasswordSetError
        elif keyring.get_password(_SERVICE, provider.name):
            keyring.delete_password(_SERVICE, provider.name)
    except Exception as error:
        raise ModelError(
            f"No system keyring would take the change ({type(error).__name__}), and keys are kept in no file.",
            hint=f"Set {provider.key_variables[0]} in the environment instead.",
            code="no_key",
        ) from None


def without_keys(text: str, keys: Iterable[str] = ()) -> str:
    """Strikes `keys`, those in the environment, and whatever is shaped like a provider's key."""
    exported = (os.environ[name].strip() for name in os.environ if name.endswith("_API_KEY"))
    for key in (*keys, *exported):
        if len(key) >= _SHORTEST:
            text = text.replace(key, _STRUCK)
    return _KEY_SHAPES.sub(_STRUCK, text)
