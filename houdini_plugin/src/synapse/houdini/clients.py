"""Synapse's entry in the configurations of Claude Desktop and Claude Code."""

from __future__ import annotations

import os
import shutil
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from synapse.core.errors import SynapseError
from synapse.core.places import user_home
from synapse.houdini import settings_file
from synapse.houdini.machine import Machine
from synapse.houdini.settings_file import Settings

MODULE = "synapse.mcp_server"


@dataclass(frozen=True)
class Client:
    name: str
    file: Path

    def entry(self) -> Settings | None:
        servers = _servers(settings_file.read(self.file), self.file)
        return next((servers[name] for name in _live_entries(servers)), None)

    def add(self, *, dry_run: bool = False) -> bool:
        def merge(settings: Settings) -> None:
            servers = settings["mcpServers"] = _servers(settings, self.file)
            # Other products are called synapse too.
            free = ("synapse" + ("-houdini" if n else "") + (f"-{n}" if n > 1 else "") for n in count())
            for name in _live_entries(servers) or [next(name for name in free if name not in servers)]:
                servers[name] = launch_entry(servers.get(name))

        return settings_file.update(self.file, merge, dry_run=dry_run)

    def remove(self, *, dry_run: bool = False) -> bool:
        def drop(settings: Settings) -> None:
            for name in _live_entries(settings["mcpServers"]):
                del settings["mcpServers"][name]

        return self.entry() is not None and settings_file.update(self.file, drop, dry_run=dry_run)


def find_clients(machine: Machine) -> list[Client]:
    """The clients that this user has."""
    home = machine.home
    if machine.system == "windows":
        store = (machine.folder("LOCALAPPDATA") or home / "AppData/Local").glob("Packages/Claude_*")
        desktops = [folder / "LocalCache/Roaming/Claude" for folder in sorted(store)]
        usual = (machine.folder("APPDATA") or home / "AppData/Roaming") / "Claude"
    elif machine.system == "macos":
        desktops, usual = [], home / "Library/Application Support/Claude"
    else:
        desktops, usual = [], (machine.folder("XDG_CONFIG_HOME") or home / ".config") / "Claude"
    desktops += [usual] if usual.is_dir() else []
    clients = [Client("Claude Desktop", folder / "claude_desktop_config.json") for folder in desktops]
    code = (machine.folder("CLAUDE_CONFIG_DIR") or home) / ".claude.json"
    on_path = shutil.which("claude", path=machine.environment.get("PATH", ""))
    if code.exists() or (home / ".claude").is_dir() or on_path:
        clients.append(Client("Claude Code", code))
    return clients


def launch_entry(old: Settings | None = None) -> Settings:
    """How a client starts the MCP server, with the options and variables that the user gave `old`."""
    old = old or {}
    variables = dict(old["env"]) if isinstance(old.get("env"), dict) else {}
    if os.environ.get("SYNAPSE_HOME"):
        variables["SYNAPSE_HOME"] = str(user_home())
    # -P: the client's working folder may hold a `synapse` or `mcp` of its own. -E: Houdini's shells set PYTHONHOME.
    flags = ["-E", "-P"]
    search_path = [
        Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each
    ]
    if Path(__file__).resolve().parents[2] in search_path:  # As under rez.
        flags, variables["PYTHONPATH"] = ["-P"], os.pathsep.join(map(str, search_path))
    # Not resolved: a virtual environment's Python is a link to one that has no Synapse.
    command = str(Path(sys.executable).absolute())
    entry = {**old, "command": command, "args": [*flags, "-m", MODULE, *(_options(old) or [])]}
    return {**entry, "env": variables} if variables else entry


def _servers(settings: Settings, file: Path) -> Settings:
    servers = settings.get("mcpServers") or {}
    if not isinstance(servers, dict):
        raise SynapseError(f'In {file}, "mcpServers" is not an object.', hint="Mend that first.")
    return servers


def _options(entry: object) -> list[str] | None:
    """What follows our command in an entry, or None if it starts something else."""
    if not isinstance(entry, dict) or not isinstance(words := entry.get("args"), list):
        return None
    if MODULE in words:
        return words[words.index(MODULE) + 1 :]
    program = str(entry.get("command")).replace("\\", "/").rpartition("/")[2].lower()
    return words[1:] if program in ("synapse", "synapse.exe") and words[:1] == ["mcp"] else None


def _live_entries(servers: Settings) -> list[str]:
    """Ours that attach to Houdini. One that serves a scene file is the user's own business."""
    options = {name: _options(entry) for name, entry in servers.items()}
    return [
        name
        for name, words in options.items()
        if words is not None and not any(str(word).startswith("--scene") for word in words)
    ]
