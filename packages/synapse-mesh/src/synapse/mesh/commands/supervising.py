"""Asking a supervisor, and answering as one."""

from __future__ import annotations

import sys
from argparse import Namespace

from synapse.core import commandline
from synapse.core.cli import NOT_OK, OK
from synapse.core.errors import Refusal
from synapse.core.places import Project
from synapse.mesh import approvals
from synapse.mesh.mesh import Mesh
from synapse.mesh.wording import quoted


def ask(options: Namespace) -> int:
    with Mesh(options.agent_id) as mesh:
        proposal = approvals.waiting_proposal(options.proposal)
        supervisor = approvals.supervisor_for(mesh, Project(), options.to)
        print(approvals.ask(mesh, supervisor, proposal, options.via))
        print("When they have answered, send the same call again.")
    return OK


def approve(options: Namespace) -> int:
    with Mesh(options.agent_id) as mesh:
        if options.request is None:
            print("\n".join(map(_line, approvals.requests(mesh))) or "Nothing is waiting.")
            return OK
        if not commandline.at_terminal():
            raise Refusal(
                "Approving asks a person, and there is no terminal here.", hint="Run it in one yourself."
            )
        request = _chosen(mesh, options.request)
        print(f"From the seat {request.seat}, plan {quoted(request.proposal.digest, 64)}:", file=sys.stderr)
        if not commandline.ask(request.proposal, where=f"at the seat {request.seat}"):
            print("Left undecided.")
            return NOT_OK
        print(approvals.answer(mesh, request, True, via=options.via))
    return OK


def reject(options: Namespace) -> int:
    with Mesh(options.agent_id) as mesh:
        print(approvals.answer(mesh, _chosen(mesh, options.request), False, options.note, options.via))
    return OK


def _id(request: approvals.Request) -> str:
    return f"{request.seat}:{request.proposal.proposal_id}"


def _line(request: approvals.Request) -> str:
    return f"{_id(request)}  {request.proposal.level.name:<8}  {quoted(request.proposal.description, 120)}"


def _chosen(mesh: Mesh, id: str) -> approvals.Request:
    found = [
        each for each in approvals.requests(mesh) if id.strip() in (_id(each), each.proposal.proposal_id)
    ]
    if len(found) != 1:
        raise Refusal(
            f"{len(found)} waiting requests are called {id!r}.", hint="`synapse mesh approve` lists them."
        )
    return found[0]
