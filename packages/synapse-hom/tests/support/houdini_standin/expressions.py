"""Just enough of HScript's expressions and variables."""

import os
import re
from pathlib import Path

from houdini_standin.basics import exprLanguage, world


def variable(name, node=None, frame=None):
    file = Path(world.file or Path.cwd() / "untitled.hip")
    own = {"HIP": file.parent.as_posix(), "HIPFILE": file.as_posix(), "HIPNAME": file.stem}
    own |= {"F": f"{world.frame if frame is None else frame:g}", "OS": node._name if node else None}
    own |= {f"F{digits}": own["F"].zfill(digits) for digits in range(2, 6)} | world.extra.get("variables", {})
    return own.get(name) or os.environ.get(name)


def expanded(text, parm, frame):
    def expand(match):
        if match[1] is not None:
            value = evaluated(match[1], exprLanguage.Hscript, parm, frame)
            return value if isinstance(value, str) else f"{value:g}"
        return variable(match[2] or match[3], parm._node, frame) or ""

    return re.sub(r"`([^`]*)`|(?<!\\)\$\{(\w+)\}|(?<!\\)\$(\w+)", expand, text)


def evaluated(code, language, parm, frame):
    """A broken expression raises nothing: it comes to 0, and leaves an error on the node."""
    world.cooks += 1
    node = parm._node

    def ch(path):
        return node.parm(path).evalAtFrame(frame)

    def literal(match):
        value = variable(match[1], node, frame) or "0"
        return value if re.fullmatch(r"-?[\d.]+", value) else repr(value)

    names = {"ch": ch, "chs": lambda path: str(ch(path)), "strlen": len, "strcat": str.__add__}
    names |= {"substr": lambda text, start, length: text[start : start + length], "frame": lambda: frame}
    names |= {"lopinputprims": lambda *_: ""}
    try:
        return eval(
            code if language is exprLanguage.Python else re.sub(r"\$\{?(\w+)\}?", literal, code), names
        )
    except Exception:
        node._errors = (f"Unable to evaluate expression (Bad parameter reference ({parm.path()})).",)
        return 0
