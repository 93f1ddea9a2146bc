"""Who this agent is, where its files are, and which broker it may use."""

from __future__ import annotations

import ipaddress
import math
import os
import platform
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from synapse.core.errors import Refusal
from synapse.core.places import user_home
from synapse.mesh.names import checked_name

WEEK = 7 * 24 * 3600.0


class BadSetting(Refusal):
    code = "bad_setting"


@dataclass(frozen=True)
class Broker:
    host: str
    port: int = 1883
    ca: Path | None = None
    """Turns TLS on. The broker's certificate and name are always checked."""
    user: str = ""
    password_file: Path | None = None
    allow_plaintext: bool = False

    def __str__(self) -> str:
        return f"{self.host}:{self.port} ({'TLS' if self.ca else 'plaintext'})"

    @property
    def exposed(self) -> bool:
        """Whether plaintext would leave this machine."""
        if self.ca or self.host == "localhost":
            return False
        try:
            return not ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return True

    def require_safe(self) -> None:
        if self.exposed and not self.allow_plaintext:
            raise Refusal(
                f"{self.host} is another machine, and the connection would not be encrypted.",
                hint="Set SYN_BROKER_TLS_CA to its CA file, or SYN_ALLOW_PLAINTEXT=1 on a network you trust.",
                code="plaintext",
            )

    @classmethod
    def from_environment(cls) -> Broker | None:
        if not (address := _text("SYN_BROKER")):
            return None
        if "@" in address:
            raise BadSetting("SYN_BROKER holds a login.", hint="Use SYN_BROKER_USER and SYN_BROKER_PASSFILE.")
        try:
            parts = urlsplit(f"//{address}")
            if not parts.hostname or parts.path or parts.port == 0:
                raise ValueError(address)
        except ValueError:
            raise BadSetting(f"SYN_BROKER is {address!r}.", hint="Write host or host:port.") from None
        ca, user, password = (
            _path("SYN_BROKER_TLS_CA"),
            _text("SYN_BROKER_USER"),
            _path("SYN_BROKER_PASSFILE"),
        )
        if password and not user:
            raise BadSetting("SYN_BROKER_PASSFILE is set without a user.", hint="Set SYN_BROKER_USER.")
        port = parts.port or (8883 if ca else 1883)
        return cls(parts.hostname, port, ca, user, password, _switch("SYN_ALLOW_PLAINTEXT", False))


@dataclass(frozen=True)
class Settings:
    agent: str
    home: Path
    comms: Path
    """The folder of inboxes. Agents that share it need no broker."""
    broker: Broker | None = None
    enforce: bool = True
    """Off, people may read unverified mail, marked. Tools, runners and gates never get any."""
    max_age: float = WEEK
    """Seconds, or 0 for no limit. Nonces are kept as long, so a long limit lets no replay in."""
    max_hops: int = 25
    max_per_minute: int = 30_000
    controllers: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        object.__setattr__(self, "agent", checked_name(self.agent))

    @property
    def state(self) -> Path:
        return self.home / "mesh-state" / self.agent

    @classmethod
    def from_environment(cls, agent: str | None = None) -> Settings:
        home = _path("PA_HOME") or user_home() / "mesh"
        return cls(
            agent or _text("PA_AGENT_ID") or _marked_id() or platform.node().partition(".")[0].lower(),
            home,
            _path("PA_COMMS_DIR") or home / "comms",
            Broker.from_environment(),
            _switch("SYN_ENFORCE_SIGNING", True),
            _number("SYN_MAX_AGE_SEC", WEEK, 0, math.inf),
            int(_number("SYN_MAX_HOPS", 25, 1, 999)),
            int(_number("SYN_MAX_PER_MIN", 30_000, 1, 1e9)),
            id_set(_text("SYN_CONTROLLERS").split(",")),
        )


def id_set(ids: Iterable[str]) -> frozenset[str]:
    return frozenset(checked_name(each) for each in ids if each.strip())


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadSetting(f"{file} is not UTF-8 text.", hint="Save it as UTF-8.") from None
    except OSError as error:
        raise BadSetting(f"Cannot read {file}: {error.strerror}.", hint="Check the path.") from None


def _marked_id() -> str:
    here = Path.cwd()
    markers = (folder / ".agent-id" for folder in (here, *here.parents))
    return next((read_text(marker).strip() for marker in markers if marker.is_file()), "")


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _path(name: str) -> Path | None:
    return Path(_text(name)).expanduser().absolute() if _text(name) else None


def _switch(name: str, default: bool) -> bool:
    word = _text(name).lower()
    if word not in ("", "1", "true", "yes", "on", "0", "false", "no", "off"):
        raise BadSetting(f"{name} is {word!r}.", hint="Set it to 1 or 0.")
    return word in ("1", "true", "yes", "on") if word else default


def _number(name: str, default: float, least: float, most: float) -> float:
    try:
        number = float(_text(name) or default)
    except ValueError:
        number = math.nan
    if not least <= number <= most:
        raise BadSetting(f"{name} is {_text(name)!r}.", hint=f"Give a number from {least:g} to {most:g}.")
    return number
