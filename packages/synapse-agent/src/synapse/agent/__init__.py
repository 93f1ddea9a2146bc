"""A model that works in the scene, within limits, and learns."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "AgentExecutor": "executor",
    "AgentPlan": "protocol",
    "AgentStep": "protocol",
    "AgentTask": "protocol",
    "PlanStatus": "protocol",
    "StepStatus": "protocol",
    "AgentTier": "tier",
    "Completion": "messages",
    "Limits": "limits",
    "Model": "providers.model",
    "ModelError": "providers.errors",
    "Models": "models",
    "Provider": "providers.settings",
}

if TYPE_CHECKING:
    from synapse.agent.executor import AgentExecutor as AgentExecutor
    from synapse.agent.limits import Limits as Limits
    from synapse.agent.messages import Completion as Completion
    from synapse.agent.models import Models as Models
    from synapse.agent.protocol import AgentPlan as AgentPlan
    from synapse.agent.protocol import AgentStep as AgentStep
    from synapse.agent.protocol import AgentTask as AgentTask
    from synapse.agent.protocol import PlanStatus as PlanStatus
    from synapse.agent.protocol import StepStatus as StepStatus
    from synapse.agent.providers.errors import ModelError as ModelError
    from synapse.agent.providers.model import Model as Model
    from synapse.agent.providers.settings import Provider as Provider
    from synapse.agent.tier import AgentTier as AgentTier
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'synapse.agent' has no attribute {name!r}")
        return getattr(import_module(f"synapse.agent.{_HOMES[name]}"), name)
