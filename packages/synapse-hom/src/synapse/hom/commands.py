"""`synapse catalog export`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synapse.core.cli import OK, Run
from synapse.core.errors import SynapseError

if TYPE_CHECKING:
    from synapse.core.session import Session

VERSION = 1


def catalog(parser: argparse.ArgumentParser) -> Run:
    """Record the running Houdini's node types, for work without it."""
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="write the catalogue to a folder")
    export.add_argument("folder", metavar="DIR", type=Path)

    def run(options: argparse.Namespace) -> int:
        from synapse.core.commandline import CLIENT
        from synapse.core.session import Session

        folder = options.folder.expanduser().absolute()
        with Session.embedded() or Session.connect(client=CLIENT) as session:
            counts = export_catalog(session, folder)
        print(f"Wrote {sum(counts.values())} types in {len(counts)} categories. Set SYNAPSE_CATALOG={folder}")
        return OK

    return run


def export_catalog(session: Session, folder: Path) -> dict[str, int]:
    """Write `<Category>.json.gz` files, once all have been read, and return how many types each has."""
    import gzip

    import orjson

    from synapse.core.files import replace_file

    def ask(**arguments: Any) -> dict[str, Any]:
        receipt = session.call("houdini_export_catalog", **arguments)
        if not receipt.succeeded:
            raise SynapseError(receipt.text)
        return receipt.data

    overview, files, counts = ask(), {}, {}
    folder.mkdir(parents=True, exist_ok=True)
    for category in filter(str.isalnum, overview["categories"]):
        types: dict[str, Any] = {}
        aliases: dict[str, str] = {}
        skip: int | None = 0
        while skip is not None:
            page = ask(category=category, skip=skip)
            types, aliases, skip = types | page["types"], aliases | page["aliases"], page["next"]
        if types:
            build = overview["build"]
            head = {"version": VERSION, "category": category, "build": build, "aliases": {build: aliases}}
            files[f"{category}.json.gz"] = gzip.compress(orjson.dumps({**head, "types": types}), mtime=0)
            counts[category] = len(types)
    for name, content in files.items():
        replace_file(folder / name, content)
    return counts
