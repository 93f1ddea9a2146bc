"""The script of the hython that renders a copy of the scene. It needs nothing of Synapse.

It reads an order from the file that its argument names, and adds a line of JSON to `events` beside it as each
picture begins and ends.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import hou

_HUSK_FRAME = re.compile(r"\$F(\d?)\b|<F(\d?)>|%0?(\d?)d")


def literal(text: str) -> str:
    """Text that a parm or an HScript string will not expand."""
    return re.sub(r'([$`"])', r"\\\1", text)


def stamp(file: str) -> list[int] | None:
    found = Path(file).stat() if Path(file).is_file() else None
    return [found.st_mtime_ns, found.st_size] if found else None


def end_tree(pid: int) -> None:
    """A process that leads its own group, and the renderers that it started."""
    if sys.platform == "win32":
        command = ["taskkill", "/F", "/T", "/PID", str(pid)]
        subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    else:
        os.killpg(pid, signal.SIGKILL)


def outputs_of(rop: hou.OpNode | None, picture: str, lop: str | None, frame: float) -> list[str]:
    """The files that a frame goes to: the node's own, else the products of the stage's render settings."""
    own = str(_parm(rop, picture).evalAtFrame(frame)) if rop else ""
    names = _products(rop, lop, frame) if lop else []
    names = [own, *names[1:]] if own else names

    def numbered(match: re.Match[str]) -> str:
        return f"{round(frame):0{match[1] or match[2] or match[3] or 1}d}"

    # A name with no ending, such as ip, is a window and no file.
    files = [_HUSK_FRAME.sub(numbered, name) for name in names if Path(name).suffix]
    return [Path(hou.getenv("HIP") or "", name).as_posix() for name in files]


def require_one_product(rop: hou.OpNode | None, lop: str | None, frame: float) -> None:
    """The output override is known to move one product. Any other might replace a finished frame."""
    if lop and (count := len(_products(rop, lop, frame))) > 1:
        raise hou.OperationFailed(
            f"{lop} has {count} render products, and only one can be sent elsewhere. Name a LOP that has "
            "one at most, or use houdini_render_frames with no output to write them all in place."
        )


def _products(rop: hou.OpNode | None, lop: str, frame: float) -> list[str]:
    from pxr import UsdRender

    node = hou.node(lop)
    stage = node.stage(frame=frame) if isinstance(node, hou.LopNode) else None
    if stage is None:
        raise hou.OperationFailed(f"{lop} did not cook.")
    named = str(_parm(rop, "rendersettings").eval()) if rop else ""
    default = UsdRender.Settings.GetStageRenderSettings(stage)
    prim = stage.GetPrimAtPath(named) if named else default.GetPrim() if default else None
    prim = prim or next((each for each in stage.Traverse() if each.IsA(UsdRender.Settings)), None)
    targets = UsdRender.Settings(prim).GetProductsRel().GetForwardedTargets() if prim else ()
    products = filter(None, (UsdRender.Product(stage.GetPrimAtPath(each)) for each in targets))
    return [str(each.GetProductNameAttr().Get(frame) or "") for each in products]


def _parm(node: hou.OpNode, name: str) -> hou.Parm:
    parm = node.parm(name)
    if parm is None:
        raise hou.OperationFailed(f"{node.path()} has no parm {name}.")
    return parm


def _node(path: str) -> hou.OpNode:
    node = hou.node(path)
    if not isinstance(node, hou.OpNode):
        raise hou.OperationFailed(f"{path} is not in the copy of the scene.")
    return node


def _force(node: hou.OpNode, name: str, value: Any) -> None:
    """None in a list leaves that component alone. A lock or an expression would otherwise outlast the write."""
    parms = node.parmTuple(name)
    if parms is None:
        raise hou.OperationFailed(f"{node.path()} has no parm {name}.")
    for index, each in enumerate(value if isinstance(value, list) else [value]):
        if each is not None:
            parms[index].lock(False)
            parms[index].deleteAllKeyframes()
            parms[index].set(each, follow_parm_reference=False)


def _prepared(order: dict[str, Any]) -> hou.RopNode:
    for library in order["libraries"]:
        if library not in hou.hda.loadedFiles():
            hou.hda.installFile(library, change_oplibraries_file=False)
    hou.hipFile.load(order["copy"], suppress_save_prompt=True, ignore_load_warnings=True)
    for name, value in order["variables"].items():  # The copy lies elsewhere, and $HIP must not follow it.
        hou.putenv(name, value)
    hou.hscript("varchange")
    hou.setUpdateMode(hou.updateMode.AutoUpdate)  # A scene saved in manual mode would cook nothing.
    rop = _node(order["rop"]) if order["rop"] else _node("/out").createNode(order["kind"])
    if not isinstance(rop, hou.RopNode):
        raise hou.OperationFailed(f"{rop.path()} is not a render node.")
    for name, value in order["parms"].items():
        _force(rop, name, value)
    for name, value in order["if_present"].items():
        if rop.parmTuple(name) is not None:
            _force(rop, name, value)
    if order["kind"] == "flipbook" and order["parms"].get("loppath"):
        source = _parm(rop, "opsource")
        _force(rop, "opsource", next(each for each in source.menuItems() if "lop" in each.lower()))
    if order["arguments"]:
        command = _parm(rop, "rendercommand").unexpandedString()
        _force(rop, "rendercommand", f"{command} {order['arguments']}")
    return rop


def _render(order: dict[str, Any], folder: Path, tell: Any) -> None:
    rop, picture, written = _prepared(order), order["picture"], set[str]()
    takes = [(variant, frame) for variant in order["variants"] or [[]] for frame in order["frames"]]
    for number, (variant, frame) in enumerate(takes):
        hou.setFrame(frame)
        for path, name, new, _ in variant:
            _force(_node(path), name, new)
        if order["in_place"]:
            files = outputs_of(rop, picture, order["lop"], frame)
        else:
            require_one_product(rop, order["lop"], frame)
            files = [(folder / f"{number}{order['suffix']}").as_posix()]
            _force(rop, picture, literal(files[0]))
        if not files or written & set(files):
            raise hou.OperationFailed(
                f"Frame {frame:g} has no file of its own. Put $F4 in the output's name."
            )
        written.update(files)
        before, errors = [stamp(each) for each in files], ""
        kept = any(before) and not order["overwrite"]
        if not kept:
            tell(begun=frame, files=files, before=before)
            try:
                for file in files:
                    Path(file).parent.mkdir(parents=True, exist_ok=True)
                rop.render(frame_range=(frame, frame), ignore_inputs=True)
                errors = " ".join(rop.errors())  # When husk fails, render() still returns.
            except hou.Error as error:
                errors = " ".join(rop.errors()) or error.instanceMessage()
        stale = not kept and any(old and old == stamp(each) for each, old in zip(files, before, strict=True))
        tell(ended=frame, files=files, kept=kept, stale=stale, errors=errors)
        for path, name, _, old in variant:
            _force(_node(path), name, old)


def _end_with(parent: int) -> None:
    os.read(parent, 1)
    end_tree(os.getpid())


def main(file: Path) -> None:
    # On Windows, loading a library can wait for ever on a standard input that is being read.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with file.with_name("events").open("a", buffering=1) as events:

        def tell(**event: object) -> None:
            print(json.dumps(event), file=events)

        try:
            _render(json.loads(file.read_bytes()), file.parent, tell)
        except hou.Error as error:
            tell(failed=error.instanceMessage())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
