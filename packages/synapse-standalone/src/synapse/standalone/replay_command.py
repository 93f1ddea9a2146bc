"""`synapse replay`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from synapse.core.cli import Run
from synapse.core.errors import SynapseError


def replay(parser: argparse.ArgumentParser) -> Run:
    """Make in the running Houdini the edits that were made to a file without it."""
    from synapse.core.commandline import CLIENT, add_common_options, finish, report

    parser.add_argument(
        "source",
        metavar="FILE",
        type=Path,
        help="the scene file, or the folder of a journal that was set aside",
    )
    parser.add_argument("--preview", action="store_true", help="only show what would change")
    add_common_options(parser)

    def run(options: argparse.Namespace) -> int:
        from synapse.core.session import Session

        edits = recorded_edits(options.source.expanduser(), options.project)
        with Session.embedded() or Session.connect(client=CLIENT) as session:
            receipt = session.call("synapse_replay", edits=edits, preview=options.preview)
            return report(finish(session, receipt), as_json=options.json)

    return run


def recorded_edits(source: Path, project: str | None = None) -> list[dict[str, Any]]:
    """The arguments for `synapse_replay`, from a scene file's journal or from a journal's own folder."""
    from contextlib import closing

    from synapse.core.places import Project
    from synapse.scene.edits import to_json
    from synapse.standalone.host import StandaloneHost
    from synapse.standalone.journal import Journal

    if source.is_dir():
        with closing(Journal(Project(), None, "")) as journal:
            entries, aside = journal.read_folder(source), []
    else:
        with closing(StandaloneHost(source, project)) as host:
            entries, aside = host.journal.read(), host.journal.set_aside()
    # An edit that was reverted straight away would only ask for approval to delete what it had just made.
    standing: list[Any] = []
    for entry in entries:
        if standing and entry.reverts == standing[-1].receipt:
            standing.pop()
        else:
            standing.append(entry)
    edits = to_json([edit for entry in standing for edit in entry.edits])
    if not edits:
        others = "".join(f'\n  synapse replay "{folder}"' for folder in aside)
        hint = f"Edits to earlier versions of it were set aside:{others}" if aside else ""
        raise SynapseError(f"{source} has no edits to replay.", hint=hint)
    return edits
