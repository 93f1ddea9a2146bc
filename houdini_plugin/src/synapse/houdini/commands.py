"""`synapse install`, `uninstall`, `doctor` and `selftest`."""

from __future__ import annotations

import argparse
from pathlib import Path

from synapse.core.cli import NOT_OK, OK, Run
from synapse.core.errors import SynapseError


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _add_houdini(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--houdini", action="append", default=[], metavar="X.Y|DIR", help="only this release, or this $HFS"
    )


def _say(line: object) -> None:
    print(line, flush=True)


def install(parser: argparse.ArgumentParser) -> Run:
    """Put Synapse into each Houdini, and into Claude Desktop and Claude Code."""
    _add_houdini(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="say what would change")
    mode.add_argument("--verify", action="store_true", help="check the install, and change nothing")
    mode.add_argument(
        "--bundle", type=_path, metavar="DIR", help="save all wheels, for machines with no internet"
    )
    parser.add_argument("--from", type=_path, dest="source", metavar="DIR", help="install from such a bundle")
    parser.add_argument("--no-model", action="store_true", help="do not fetch the model for memory search")
    parser.add_argument("--target", type=_path, metavar="DIR", help="put the plugin here, such as on a share")
    parser.add_argument("--no-plugin", action="store_true", help="leave Houdini alone: the studio sets it up")
    clients = parser.add_mutually_exclusive_group()
    clients.add_argument("--no-clients", action="store_true", help="leave Claude's configurations alone")
    for group, flag, kind, metavar, about in (
        (clients, "--config", _path, "FILE", "add Synapse to this MCP configuration instead"),
        (
            parser,
            "--packages",
            _path,
            "DIR",
            "write the package file here instead, as in $HOUDINI_PACKAGE_DIR",
        ),
        (parser, "--python", str, "X.Y", "add libraries for this Python"),
        (
            parser,
            "--platform",
            str,
            "NAME",
            "instead of this one: linux-x86_64, windows-x86_64, macos-arm64...",
        ),
    ):
        group.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=about)

    def run(options: argparse.Namespace) -> int:
        from synapse.houdini import bundle, hook, installer
        from synapse.houdini.libraries import Index, Target
        from synapse.houdini.machine import PYTHONS, Machine
        from synapse.houdini.pieces import Environment

        if options.verify:
            return _examine(options.houdini, running=False)
        machine = Machine.here()
        if options.bundle:
            if options.source:
                raise SynapseError("--bundle makes a bundle and --from uses one.", hint="Give one of them.")
            platforms, pythons = (
                options.platform or [machine.platform],
                options.python or [*PYTHONS, hook.PYTHON],
            )
            targets = sorted({Target(platform, python) for platform in platforms for python in pythons})
            bundle.make_bundle(options.bundle, Environment(), targets, _say)
            return OK
        choices = installer.Choices(
            houdinis=options.houdini,
            pythons=options.python,
            platforms=options.platform,
            target=options.target,
            packages=options.packages,
            configs=options.config,
            plugin=not options.no_plugin,
            clients=not options.no_clients,
            model=not options.no_model,
            index=bundle.open_bundle(options.source) if options.source else Index(),
            dry_run=options.dry_run,
        )
        return OK if installer.install(machine, Environment(), choices, _say) else NOT_OK

    return run


def uninstall(parser: argparse.ArgumentParser) -> Run:
    """Take Synapse out of Houdini and Claude. Memory and the audit trail stay."""
    parser.add_argument("--dry-run", action="store_true", help="say what would change")

    def run(options: argparse.Namespace) -> int:
        from synapse.houdini import installer
        from synapse.houdini.machine import Machine

        return OK if installer.uninstall(Machine.here(), dry_run=options.dry_run, say=_say) else NOT_OK

    return run


def doctor(parser: argparse.ArgumentParser) -> Run:
    """Check each link from Claude to the open scene, and name the fix."""
    _add_houdini(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    return lambda options: _examine(options.houdini, running=True, as_json=options.json)


def _examine(houdinis: list[str], *, running: bool, as_json: bool = False) -> int:
    import orjson

    from synapse.houdini.doctor import examine
    from synapse.houdini.machine import Machine
    from synapse.houdini.pieces import Environment

    findings = []
    for finding in examine(Machine.here(), Environment(), houdinis, running=running):
        findings.append(finding)
        if not as_json:
            _say(finding)
    if as_json:
        _say(orjson.dumps({"findings": findings}).decode())
    return NOT_OK if any(finding.status == "fail" for finding in findings) else OK


def selftest(parser: argparse.ArgumentParser) -> Run:
    """Try every kind of edit in a real Houdini, on an empty scene, and write a report."""
    _add_houdini(parser)
    parser.add_argument(
        "--report", type=_path, default="synapse-selftest.json", metavar="FILE", help="default: %(default)s"
    )

    def run(options: argparse.Namespace) -> int:
        from synapse.houdini.machine import Machine
        from synapse.houdini.selftest import run_selftest

        return OK if run_selftest(Machine.here(), options.houdini, options.report, _say) else NOT_OK

    return run
