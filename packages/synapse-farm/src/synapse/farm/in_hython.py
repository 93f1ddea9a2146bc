"""The script of a hython that does one task. It needs only the pieces that are installed in Houdini."""

from __future__ import annotations

import json
import os
import sys
import threading
from pathlib import Path

from synapse.core import plugins
from synapse.core.proposals import GateProposal
from synapse.core.session import Session

CLIENT = "farm"
ANSWER = "receipt.json"
_THE_JOB_ITSELF = {"open_scene", "render", "cook", "write_file"}


def approves(proposal: GateProposal) -> bool:
    """Whoever runs a job has asked for its renders and files. That covers no code, and nothing else."""
    return proposal.level == "approve" and set(proposal.kinds) <= _THE_JOB_ITSELF


def main(file: Path) -> None:
    order, orphaned = json.loads(file.read_bytes()), threading.Event()
    # On Windows, loading a library can wait for ever on a standard input that is being read.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        os.read(parent, 1)
        orphaned.set()

    def follow(*_: object) -> None:
        if orphaned.is_set():
            session.call("synapse_cancel")

    threading.Thread(target=listen, daemon=True).start()
    host = plugins.declared("synapse.hosts")["houdini"].load()()
    with Session.over(host, approver=approves, client=CLIENT) as session:
        receipt = session.wait(session.call("houdini_open_scene", file=order["scene"], discard_changes=True))
        if receipt.succeeded:
            receipt = session.wait(session.send(order["tool"], order["arguments"]), follow)
        file.with_name(ANSWER).write_text(json.dumps(receipt.to_dict(), default=str))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
