"""What the Houdini host can do beyond editing nodes.

To add an ability, add a line here: its Protocol, and a callable that takes the host and returns an
implementation, or None where this Houdini lacks it. Both are named as text, so that neither loads before use.
"""

CAPABILITIES = {
    "synapse.scene.usd.stages.Stages": "synapse.hom.live.stages:LiveStages",
}
