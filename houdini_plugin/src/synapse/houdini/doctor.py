"""Checks each link from Claude to the open scene, and names the fix for each that is broken."""

from __future__ import annotations

import asyncio
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from synapse.core.errors import SynapseError
from synapse.core.session import Session
from synapse.houdini import hook, package_file, settings_file
from synapse.houdini.builds import Build
from synapse.houdini.clients import Client
from synapse.houdini.installer import Ledger, package_files
from synapse.houdini.libraries import Target
from synapse.houdini.machine import Houdini, Machine, find_houdinis
from synapse.houdini.pieces import Environment

_INSTALL = "Run: synapse install"
_PATIENCE = 60


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["pass", "warn", "fail"]
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.status:<5} {self.check}: {self.message}" + (f"\n      {self.fix}" if self.fix else "")


def _failed(check: str, error: SynapseError) -> Finding:
    return Finding(check, "fail", error.message, error.hint)


def examine(
    machine: Machine, environment: Environment, named: Sequence[str] = (), *, running: bool = True
) -> Iterator[Finding]:
    """Changes nothing. Without `running`, only what is on disk is checked, and that each client's command works."""
    ledger = Ledger.read()
    yield from _environment(environment)
    shared = [
        Path(each) for each in machine.environment.get("HOUDINI_PACKAGE_DIR", "").split(os.pathsep) if each
    ]
    shared_files = {*ledger.shared, *(folder / package_file.NAME for folder in shared)}
    yield from _houdinis(machine, environment, named, sorted(filter(Path.exists, shared_files)))
    if running:
        yield from _last_starts()
        yield from _bridges()
    clients = ledger.clients(machine)
    if not clients:
        fix = "Install Claude Desktop or Claude Code and run synapse install, or give it --config FILE."
        yield Finding("client", "warn", "Claude was not found", fix)
    for client in clients:
        try:
            yield _client(client)
        except SynapseError as error:
            yield _failed(client.name, error)


def _environment(environment: Environment) -> Iterator[Finding]:
    for piece in environment.pieces:
        for point in piece.distribution.entry_points:
            # The Houdini host, and what starts with Houdini, need not import anywhere else.
            if point.group in ("synapse.commands", "synapse.tools", "synapse.transports"):
                try:
                    point.load()
                except Exception as error:
                    yield Finding(piece.name, "fail", f"{point.name}: {error!r}", "Install it again.")
                    break
    yield Finding("Synapse", "pass", ", ".join(f"{each.name} {each.version}" for each in environment.pieces))


def _houdinis(
    machine: Machine, environment: Environment, named: Sequence[str], shared: Sequence[Path]
) -> Iterator[Finding]:
    houdinis = find_houdinis(machine, named)
    if not shared and all(houdini.obstacle for houdini in houdinis):
        yield Finding("Houdini", "fail", "found none of 20.5 or later", "Name it with --houdini.")
    folders: set[Path] = set()
    for houdini in houdinis:
        check = f"Houdini {houdini.version}"
        if houdini.obstacle:
            yield Finding(check, "warn", "not supported", houdini.obstacle)
            continue
        own = package_files(houdini)
        for file in [*filter(Path.exists, own), *shared] if shared else own:
            try:
                folders.add(_package(file, houdini, machine))
                yield Finding(check, "pass", str(file))
            except SynapseError as error:
                yield _failed(check, error)
    for folder in sorted(folders.union(filter(None, map(package_file.build_of, shared)))):
        yield _files(folder, environment)


def _package(file: Path, houdini: Houdini, machine: Machine) -> Path:
    if not file.exists():
        raise SynapseError(f"{file} is missing.", hint=_INSTALL)
    if not settings_file.starts_plainly(file):
        raise SynapseError(f"{file} starts with a byte-order mark, so Houdini skips it.", hint=_INSTALL)
    try:
        package = settings_file.read(file)
    except SynapseError as error:
        raise SynapseError(error.message, hint="Mend it, or run synapse install to replace it.") from None
    if package.get("enable") is False:
        raise SynapseError(f"{file} is switched off.", hint='Set "enable" to true in it.')
    if (folder := package_file.build_of(file)) is None:
        raise SynapseError(f'{file} has no "hpath".', hint=_INSTALL)
    targets = Build.read(folder).targets
    for python in houdini.pythons:
        if (target := Target(machine.platform, python)) not in targets:
            raise SynapseError(f"{folder} has nothing for {target}.", hint=_INSTALL)
    return folder


def _files(folder: Path, environment: Environment) -> Finding:
    try:
        build = Build.read(folder)
    except SynapseError as error:
        return _failed("plugin", error)
    if damaged := build.damaged_files():
        message = f"{len(damaged)} of the files in {folder} are changed or missing, such as {damaged[0]}"
        return Finding("plugin", "fail", message, _INSTALL)
    if build.source != environment.digest:
        return Finding("plugin", "fail", f"{folder} holds another version than this command's", _INSTALL)
    return Finding("plugin", "pass", f"{len(build.files)} files for {', '.join(map(str, build.targets))}")


def start_reports() -> list[dict[str, Any]]:
    """What Houdini's last starts wrote down, oldest first."""
    reports = []
    for file in sorted(hook.reports_folder().glob("*.json")):
        try:
            report = settings_file.read(file)
        except SynapseError:
            continue
        if report.get("version") == hook.REPORT_VERSION:
            reports.append({**report, "file": str(file)})
    return reports


def _last_starts() -> Iterator[Finding]:
    builds = {package_file.build_of(file) for file in Ledger.read().files} - {None}
    current = [each for each in start_reports() if not builds or Path(each["build"]) in builds]
    if not current:
        fix = (
            "Restart Houdini. If this stays, see whether `hconfig` prints another HOUDINI_USER_PREF_DIR, and "
            "whether houdini.env sets HOUDINI_PATH."
        )
        yield Finding("start-up", "warn", "Houdini has not loaded this install yet", fix)
    for report in {(each["houdini"], each["python"]): each for each in current}.values():
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(report["time"]))
        check = f"start-up at {when} ({report['houdini'] or 'Python ' + report['python']})"
        for name, step in report["steps"].items():
            details = f" The traceback is in {report['file']}." if "traceback" in step else ""
            fix = f"{step.get('fix', '')}{details}".strip()
            yield Finding(check, step["status"], f"{name}: {step['message']}", fix)
        if not report["finished"]:
            yield Finding(check, "warn", "it has not finished", "Close any dialog that Houdini is showing.")


def _bridges() -> Iterator[Finding]:
    from synapse.server.discovery import discover

    running = [endpoint for endpoint in discover() if endpoint.host == "houdini"]
    if not running:
        yield Finding("bridge", "warn", "no Houdini is running Synapse", "Start Houdini, and check again.")
    for endpoint in running:
        try:
            with Session.connect(client="doctor", read_only=True, port=endpoint.port, timeout=10) as session:
                health = session.call("synapse_health")
                receipt = session.call("houdini_scene_info") if health.data.get("healthy") else health
        except SynapseError as error:
            yield _failed("bridge", error)
            continue
        if receipt.succeeded and receipt is not health:
            yield Finding("bridge", "pass", f"read the scene over {endpoint}")
        else:
            fix = "Let Houdini finish cooking, and close any dialog."
            yield Finding("bridge", "fail", f"{endpoint}: {receipt.text}", fix)


def _client(client: Client) -> Finding:
    entry = client.entry()
    if entry is None:
        return Finding(client.name, "fail", f"Synapse is not in {client.file}", _INSTALL)
    if not settings_file.starts_plainly(client.file):
        return Finding(client.name, "fail", f"{client.file} starts with a byte-order mark", _INSTALL)
    command = Path(str(entry.get("command")))
    if not command.is_absolute():
        return Finding(client.name, "fail", f"`{command}` may not be on the client's PATH", _INSTALL)
    if not command.is_file():
        return Finding(client.name, "fail", f"{command} is gone", _INSTALL)
    if find_spec("mcp") is None:
        return Finding(client.name, "fail", "the MCP SDK is missing", "Install synapse-bridge's [mcp] extra.")
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            tools = asyncio.run(asyncio.wait_for(_count_tools(entry, errors), _PATIENCE))
        except Exception as error:
            errors.seek(0)
            cause = errors.read().strip().rpartition("\n")[2] or repr(error)
            return Finding(client.name, "fail", f"its MCP server did not start: {cause}", _INSTALL)
    return Finding(client.name, "pass", f"the MCP server in {client.file} starts and lists {tools} tools")


async def _count_tools(entry: dict[str, Any], errors: Any) -> int:
    import mcp

    launch = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], env=entry.get("env"))
    async with mcp.Client(mcp.stdio_client(launch, errors)) as session:
        return len((await session.list_tools()).tools)
