"""`synapse audit`. It lives outside the audit package so that `synapse --help` does not import that."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from synapse.core.cli import NOT_OK, OK, Run
from synapse.core.errors import SynapseError

if TYPE_CHECKING:
    from synapse.core.audit import AuditEntry, AuditLog


def command(parser: argparse.ArgumentParser) -> Run:
    """Show, verify or export the record of who did what."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    show = actions.add_parser("show", help="print the newest entries")
    verify = actions.add_parser("verify", help="check that nothing was changed or removed")
    export = actions.add_parser("export", help="write the entries in the clear, and verify them")
    accept = actions.add_parser("accept", help="record that the faults found so far are known")
    for action, run in ((show, _show), (verify, _verify), (export, _export), (accept, _accept)):
        action.add_argument("--project", metavar="DIR", help="the folder with .synapse/ (default: nearest)")
        action.set_defaults(run=run)
    for action, limit in ((show, 20), (export, None)):
        action.add_argument("-n", "--limit", type=int, default=limit, metavar="N", help="only the newest N")
        action.add_argument("--since", metavar="TIME", help="such as 2027-01-31 or 2027-01-31T14:00Z")
        for field in ("category", "level", "operation", "actor", "sequence"):
            action.add_argument(f"--{field}", help=f"only this {field}")
    for action in (show, verify):
        action.add_argument("--json", action="store_true", help="print JSON")
    verify.add_argument("--mine", action="store_true", help="do not fail for chains under other keys")
    export.add_argument("-o", "--output", metavar="FILE", help="a new file (default: standard output)")
    export.add_argument("--format", choices=("jsonl", "json", "csv"), help="default: by FILE, else jsonl")
    accept.add_argument("reason", help="what happened; it goes into the trail")
    return lambda options: int(options.run(options))


def _trail(options: argparse.Namespace) -> AuditLog:
    from synapse.core.audit import AuditLog, audit_log
    from synapse.core.places import Project

    if options.project is None:
        return audit_log()
    root = Path(options.project).expanduser()
    if not root.exists():
        raise SynapseError(f"There is no folder {root}.", hint="Give the folder that holds .synapse/.")
    if root.name == ".synapse":
        root = root.parent
    elif root.parent.name == ".synapse" or any(root.glob("*.v1.jsonl")):
        return AuditLog(root)
    return AuditLog(Project(root))


def _entries(trail: AuditLog, options: argparse.Namespace) -> list[AuditEntry]:
    from datetime import datetime

    try:
        since = (
            datetime.fromisoformat(options.since.strip().upper().replace("/", "-")) if options.since else None
        )
    except ValueError:
        raise SynapseError(
            f"Cannot read the time {options.since!r}.", hint="Write it as 2027-01-31 or 2027-01-31T14:00Z."
        ) from None
    return trail.get_entries(
        category=options.category,
        level=options.level,
        operation=options.operation,
        actor=options.actor,
        sequence_id=options.sequence,
        since=since,
        limit=options.limit,
    )


def _show(options: argparse.Namespace) -> int:
    trail = _trail(options)
    entries = _entries(trail, options)
    if options.json:
        _write(entries, "json", sys.stdout)
    else:
        print("\n".join(map(str, entries)) or f"No audit entries match in {trail.folders[0]}.")
    return OK


def _verify(options: argparse.Namespace) -> int:
    import json

    trail = _trail(options)
    report = trail.verify()
    if options.json:
        print(json.dumps(report.to_dict()))
    elif report.valid and not report.verified:
        print(f"There are no audit entries in {trail.folders[0]}.")
    else:
        print(report)
        if report.faults:
            print("Restore the files from a backup, or record the cause: synapse audit accept REASON")
    return OK if report.valid or (options.mine and not report.faults) else NOT_OK


def _export(options: argparse.Namespace) -> int:
    trail = _trail(options)
    report, entries = trail.verify(), _entries(trail, options)
    if options.output in (None, "-"):
        _write(entries, options.format or "jsonl", sys.stdout)
    else:
        path = Path(options.output).expanduser()
        form = options.format or path.suffix.lower().lstrip(".")
        if path.exists():
            raise SynapseError(f"{path} already exists.", hint="Choose another name, or delete it first.")
        file = path.open("x", encoding="utf-8-sig" if form == "csv" else "utf-8", errors="backslashreplace")
        try:
            with file:
                _write(entries, form, file)
        except BaseException:
            path.unlink()
            raise
    print(f"Entries exported: {len(entries):,}. {report}", file=sys.stderr)
    return NOT_OK if report.faults else OK


def _write(entries: list[AuditEntry], form: str, file: TextIO) -> None:
    import csv
    import json
    from dataclasses import fields

    from synapse.core.audit import AuditEntry

    rows = (entry.to_dict() for entry in entries)
    if form == "json":
        print(json.dumps(list(rows)), file=file)
    elif form == "csv":
        table = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        table.writerow(field.name for field in fields(AuditEntry))
        table.writerows(map(_cell, (row | {"data": json.dumps(row["data"])}).values()) for row in rows)
    else:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _cell(value: object) -> object:
    """Keep a spreadsheet from running logged text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _accept(options: argparse.Namespace) -> int:
    import getpass

    with _trail(options) as trail:
        faults = trail.accept_faults(options.reason, actor=getpass.getuser())
    print("\n".join(f"Accepted: {fault}" for fault in faults) or "There is no fault to accept.")
    return OK
