"""What the agent needs to know of a session, whether its scene is in this process or another."""

from __future__ import annotations

from synapse.core.errors import SynapseError
from synapse.core.pipeline import Pipeline
from synapse.core.places import Project
from synapse.core.registry import Registry
from synapse.core.session import Session


def project_of(session: Session) -> Project:
    if isinstance(session.backend, Pipeline):
        return session.backend.host.project
    located = session.call("synapse_locate")
    if not located.succeeded:  # A guess could miss the project's policy.
        raise SynapseError(f"The scene could not be reached. {located.text}")
    return Project(located.data["project"])


def registry_of(session: Session) -> Registry:
    return session.backend.registry if isinstance(session.backend, Pipeline) else Registry()
