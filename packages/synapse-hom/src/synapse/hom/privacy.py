"""Keeps the secrets in Houdini's environment away from models. Any parm can expand any variable."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(
    r"API_?KEY|(^|_)(KEYS?|PASS|PAT|DSN)$|_KEY_ID|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH(?!OR)|COOKIE|WEBHOOK",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"://[^/\s]*:[^/\s]*@")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]*[A-Za-z0-9]{20}[\w+=.-]*")
_VARIABLE = re.compile(r"\$[{(]?(\w*)([$`]?)")
_SHORTEST = 6
"""A shorter value would be found in all sorts of harmless text."""


def secrets() -> dict[str, str]:
    return {
        name.upper(): value
        for name, value in os.environ.items()
        if value and (_SECRET_NAME.search(name) or _LOGIN.search(value) or _RANDOM.fullmatch(value[:500]))
    }


def secret_named(texts: Iterable[str]) -> str | None:
    """A secret variable that one of these texts would expand, or one whose name is put together."""
    found = [match for text in texts if "$" in text for match in _VARIABLE.finditer(text)]
    known = secrets() if found else {}
    for match in found:
        if match[1].upper() in known:
            return f"${match[1]}"
        if known and match[2] and match[0][1] in "{(":
            return "a variable with a computed name"
    return None


def redacted(text: str) -> str:
    for name, value in secrets().items() if len(text) >= _SHORTEST else ():
        if len(value) >= _SHORTEST:
            text = text.replace(value, f"<${name}>")
    return text
