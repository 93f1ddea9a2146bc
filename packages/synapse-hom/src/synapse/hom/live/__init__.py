"""What the Houdini host can do beyond editing nodes.

To add an ability, add a line here: its Protocol, and a callable that takes the host and returns an
implementation, or None where this Houdini lacks it. Both are named as text, so that neither loads before use.
"""

CAPABILITIES = {
    "synapse.hom.abilities.Catalogue": "synapse.hom.live.catalogue:LiveCatalogue",
    "synapse.hom.abilities.SceneFiles": "synapse.hom.live.files:LiveFiles",
    "synapse.hom.abilities.Scripts": "synapse.hom.live.scripts:LiveScripts",
    "synapse.hom.abilities.UndoStack": "synapse.hom.steps:of_host",
    "synapse.hom.production.assets.Assets": "synapse.hom.live.assets:LiveAssets",
    "synapse.hom.production.caches.Copies": "synapse.hom.live.copies:LiveCopies",
    "synapse.hom.production.cooking.Cooks": "synapse.hom.live.cooks:LiveCooks",
    "synapse.hom.production.cooking.Outputs": "synapse.hom.live.outputs:LiveOutputs",
    "synapse.hom.production.renders.BackgroundRenders": "synapse.hom.live.render_list:LiveRenderList",
    "synapse.hom.production.simulations.Simulations": "synapse.hom.live.simulations:LiveSimulations",
    "synapse.hom.production.takes.Takes": "synapse.hom.live.takes:LiveTakes",
    "synapse.hom.production.tasks.TaskCooks": "synapse.hom.live.tasks:LiveTasks",
    "synapse.hom.production.tasks.Tasks": "synapse.hom.live.tasks:LiveTasks",
    "synapse.scene.asset_help.AssetHelp": "synapse.hom.live.asset_help:LiveAssetHelp",
    "synapse.scene.network_editor.NetworkEditor": "synapse.hom.live.network_editor:of_host",
    "synapse.scene.rendering.renderers.Renderer": "synapse.hom.live.rendering:LiveRenderer",
    "synapse.scene.rendering.renderers.Viewport": "synapse.hom.live.viewport:LiveViewport",
    "synapse.scene.usd.stages.Stages": "synapse.hom.live.stages:LiveStages",
}
