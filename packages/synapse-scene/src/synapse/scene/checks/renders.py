"""What each render of a scene would use: its camera, size, files and AOVs."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field

from synapse.core.errors import SynapseError
from synapse.scene import usd
from synapse.scene.checks import flow
from synapse.scene.checks.findings import Finding
from synapse.scene.checks.shot import Shot
from synapse.scene.files import setting
from synapse.scene.nodes import Node
from synapse.scene.scene import Scene
from synapse.scene.usd.chain import kind_of

MOST_STAGES = 24


@dataclass
class Render:
    """None stands for what is not known."""

    node: str
    is_set_up: bool = True
    """False for a stage that is only displayed or exported, with no render settings."""
    lop: str | None = None
    gaps: str = ""
    camera: str | None = None
    camera_node: str | None = None
    cameras: list[str] | None = None
    """Those that there are to choose from."""
    has_all_cameras: bool = True
    width: int | None = None
    """Karma's settings may give this alone, and leave the height to the camera."""
    resolution: tuple[int, int] | None = None
    products: list[str] | None = None
    output_node: str | None = None
    """The node whose parm names the picture."""
    aovs: list[str] | None = None
    is_lit: bool = False
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Links between render prims that lead nowhere, each with the check that reports it."""
    files: list[Finding] = field(default_factory=list)
    overwrites: list[Finding] = field(default_factory=list)
    stage_products: int = 0
    has_all_files: bool = False


def renders_of(shot: Shot) -> list[Render]:
    found = [_of_objects(shot, node) for node in shot.nodes if flow.renders_objects(node)]
    rops = list(filter(flow.renders_usd, shot.nodes))
    if not rops:
        shown = shot.only or usd.chain.lop_of(shot.scene)
        if "Lop" in (shown.category, shown.holds) and not shot.ignores(shown.path):
            rops = [lop] if (lop := usd.chain.lop_of(shot.scene, shown.path)).category == "Lop" else []
    seen: set[str] = set()
    for count, node in enumerate(rops):
        render = Render(node.path, flow.renders_usd(node))
        found.append(render)
        if count >= MOST_STAGES:
            render.lop, render.gaps = node.path, "It was not cooked: check it alone, by naming it."
            continue
        try:
            shot.host.visit(lambda render=render, node=node: _read_stage(shot, render, node, seen))  # type: ignore[misc]
        except SynapseError as error:
            render.lop, render.gaps = node.path, f"Its stage was not cooked. {error}"
        if render.gaps and not render.has_all_files:
            render.files.append(
                Finding(
                    "unchecked", "Files on the uncooked part of its stage were not looked for.", node.path
                )
            )
    return found


def lop_for(scene: Scene, node: Node) -> Node:
    """The LOP whose stage a USD ROP renders, or that any other LOP or LOP network stands for."""
    named = setting(scene.host, node, "loppath") if flow.is_writer(node) else None
    if flow.is_writer(node) and node.category == "Lop" and (source := usd.chain.source_of(scene, node)):
        return source
    return usd.chain.lop_of(scene, posixpath.normpath(posixpath.join(node.path, str(named or "."))))


def _read_stage(shot: Shot, render: Render, node: Node, seen: set[str]) -> None:
    lop = lop_for(shot.scene, node)
    cooked = usd.chain.cook(shot.scene, lop.path)
    from synapse.scene.checks import stage_files, stage_settings

    failed = any(shot.scene.node(each).errors for each in (*cooked.errors, *cooked.uncooked))
    render.lop, render.gaps = lop.path, usd.chain.gaps(cooked)
    render.has_all_cameras = not (flow.hiding(shot.host, cooked.uncooked, geometry=False) or failed)
    render.has_all_files = not (flow.hiding(shot.host, cooked.uncooked, geometry=True) or failed)
    chain = list(usd.chain.upstream(shot.scene, lop))
    stage_settings.read(render, cooked, _text(shot, node, "rendersettings"))
    makers = [each for each in chain if kind_of(each) in (*flow.KARMA_SETTINGS, "rendersettings")]
    render.is_set_up |= bool(makers)
    render.camera_node = makers[0].path if makers else None
    if makers and kind_of(makers[0]) in flow.KARMA_SETTINGS:
        render.output_node = makers[0].path
        if makers[0].path in cooked.uncooked:
            # Only Houdini cooks Karma's settings, but its parms say most of what they come to.
            render.camera, render.aovs = _text(shot, makers[0], "camera"), None
            render.resolution = _size(shot, makers[0], "resolution")
            width = setting(shot.host, makers[0], "resolution")
            if isinstance(width, int | float) and not setting(shot.host, node, "override_res"):
                render.width = int(width)
            render.products = [picture] if (picture := _text(shot, makers[0], "picture")) else None
    if camera := _text(shot, node, "override_camera"):
        render.camera, render.camera_node = camera, node.path
    if setting(shot.host, node, "override_res") == "specific":
        render.resolution = _size(shot, node, "res_user")
    elif setting(shot.host, node, "override_res") == "scale":
        share = setting(shot.host, node, "res_scale")
        render.resolution = _scaled(
            render.resolution, share / 100 if isinstance(share, int | float) else None
        )
    if "outputimage" in node.parms and any(node.parms["outputimage"][0].texts()):
        picture = _text(shot, node, "outputimage")
        render.products, render.output_node = [picture] if picture else None, node.path
    named = {use.path for use in shot.files if use.path}
    render.files = list(stage_files.findings(shot, cooked, named, seen))
    if render.output_node is None:
        stage_settings.look_for_products(shot, render, cooked, named)


def _of_objects(shot: Shot, node: Node) -> Render:
    render = Render(node.path, camera_node=node.path, output_node=node.path)
    named = _text(shot, node, "camera")
    render.camera = named and posixpath.normpath(posixpath.join(node.path, named))
    camera = shot.host.node(render.camera) if render.camera else None
    render.cameras = [each.path for each in shot.host.children("/obj") if kind_of(each) == "cam"]
    render.cameras += [camera.path] if camera and camera.path not in render.cameras else []
    if kind_of(node) == "karma":
        render.resolution = _size(shot, node, "resolution")
    elif setting(shot.host, node, "tres"):
        render.resolution = _size(shot, node, "res")
    elif camera:
        render.resolution = _size(shot, camera, "res")
    if setting(shot.host, node, "override_camerares"):
        share = str(setting(shot.host, node, "res_fraction"))
        scale = float(share) if share.replace(".", "", 1).isdecimal() else None
        render.resolution = (
            _size(shot, node, "res_override") if share == "specific" else _scaled(render.resolution, scale)
        )
    picture = _text(shot, node, "vm_picture" if kind_of(node) == "ifd" else "picture")
    render.products = None if picture is None else [picture] if picture else []
    if kind_of(node) == "ifd":
        planes = [name for name in node.parms if name.startswith("vm_variable_plane")]
        quick = [
            name
            for name in node.parms
            if name.startswith("vm_quickplane_") and setting(shot.host, node, name)
        ]
        render.aovs = ["C", *(name.removeprefix("vm_quickplane_") for name in quick)]
        for name in planes:
            if not setting(shot.host, node, name.replace("variable", "disable")):
                render.aovs.append(
                    _text(shot, node, name.replace("variable", "channel")) or _text(shot, node, name) or ""
                )
    return render


def _text(shot: Shot, node: Node, parm: str) -> str | None:
    value = setting(shot.host, node, parm)
    return None if value is None else str(value).strip()


def _size(shot: Shot, node: Node, parm: str) -> tuple[int, int] | None:
    width, height = (setting(shot.host, node, parm, index) for index in (0, 1))
    return (
        (int(width), int(height))
        if isinstance(width, int | float) and isinstance(height, int | float)
        else None
    )


def _scaled(size: tuple[int, int] | None, share: float | None) -> tuple[int, int] | None:
    return (round(size[0] * share), round(size[1] * share)) if size and share is not None else None
