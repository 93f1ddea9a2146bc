"""Reads the render settings, products and vars of a cooked stage."""

from __future__ import annotations

import posixpath
from collections.abc import Collection

from pxr import Sdf, UsdRender

from synapse.scene.checks import disk
from synapse.scene.checks.findings import Finding
from synapse.scene.checks.renders import Render
from synapse.scene.checks.shot import Shot
from synapse.scene.usd import cameras, lights, prims
from synapse.scene.usd.stages import Cooked
from synapse.scene.wording import quoted


def read(render: Render, cooked: Cooked, chosen: str | None) -> None:
    stage = cooked.stage
    render.cameras = list(map(prims.path_text, cameras.camera_prims(stage)))
    render.is_lit = bool(lights.light_prims(stage))
    settings = cameras.render_settings(stage)
    if chosen:
        prim = stage.GetPrimAtPath(chosen) if Sdf.Path.IsValidPathString(chosen) else None
        settings = UsdRender.Settings(prim) if prim and prim.IsA(UsdRender.Settings) else None
        if settings is None and not cooked.partial:
            render.faults.append(
                ("products", f"The render settings {quoted(chosen, 200)} are not on the stage.")
            )
    if settings is None:
        if not cooked.partial:
            render.camera, render.products, render.aovs = "", [], []
        return
    render.is_set_up = True
    render.camera = next(map(str, settings.GetCameraRel().GetTargets()), "")
    width, height = settings.GetResolutionAttr().Get()
    render.resolution, render.products, render.aovs = (width, height), [], []
    for path in settings.GetProductsRel().GetTargets():
        product = UsdRender.Product(stage.GetPrimAtPath(path))
        if not product:
            render.faults.append(
                ("products", f"The settings name the product {path}, which is not on the stage.")
            )
            continue
        render.camera = next(map(str, product.GetCameraRel().GetTargets()), render.camera)
        if name := product.GetProductNameAttr().Get(cooked.frame):
            render.products.append(name)
        else:
            render.faults.append(("products", f"The product {path} has no file name."))
        for target in product.GetOrderedVarsRel().GetTargets():
            if var := stage.GetPrimAtPath(target):
                named = var.GetAttribute("driver:parameters:aov:name")
                render.aovs.append((named.Get() if named else "") or var.GetName())
            else:
                render.faults.append(
                    ("aovs", f"The product {path} names {target}, which is not on the stage.")
                )


def look_for_products(shot: Shot, render: Render, cooked: Cooked, in_parms: Collection[str]) -> None:
    """Products that no parm names, as those of a USD file: only this frame's are known."""
    for name in render.products or ():
        path = posixpath.normpath(posixpath.join(shot.info.variables.get("HIP", ""), name))
        if path not in in_parms:
            render.stage_products += 1
            if disk.has_content(path):
                render.overwrites.append(
                    Finding("warn", f"It would overwrite {quoted(path, 300)}.", render.node)
                )
