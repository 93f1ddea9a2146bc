"""Evaluates one parm, unless that would show a secret or the result cannot be trusted."""

from __future__ import annotations

import re

import hou

from synapse.hom import parms, privacy
from synapse.scene.host import CannotEvaluate
from synapse.scene.types import ParmTemplate, Raw

_CHANNEL = re.compile(r"""\bch(?:s|f|t|sop)?\s*\(\s*(?:(["'])([^"'$`]*)\1\s*[,)])?""")
_MOST_FOLLOWED = 500


def evaluate(parm: hou.Parm, template: ParmTemplate, frame: float | None) -> Raw:
    stored = parms.read(parm, template)
    if template.kind in ("button", "data"):
        raise CannotEvaluate(f"A {template.kind} parm has no value.")
    if template.kind == "ramp" or not (stored.keys or template.kind == "string"):
        return stored.raw
    _require_no_secret(parm)
    try:
        value = parm.eval() if frame is None else parm.evalAtFrame(frame)
    except hou.Error as error:
        raise CannotEvaluate(privacy.redacted(error.instanceMessage())) from None
    # A broken expression raises nothing. It comes to 0 or to nothing, and leaves a message on the node.
    node, names_it = parm.node(), re.compile(rf"{re.escape(parm.path())}\b")
    for message in (*node.errors(), *node.warnings()):
        if names_it.search(message):
            raise CannotEvaluate(privacy.redacted(message))
    if isinstance(value, str) and privacy.redacted(value) != value:
        raise CannotEvaluate("Its value holds a secret from Houdini's environment.")
    return parms.typed(parm, template, value)


def _require_no_secret(first: hou.Parm) -> None:
    """Looks along channel references too, since a part or the length of a secret cannot be spotted later."""
    pending, seen = [first], {first.path()}
    while pending:
        parm = pending.pop()
        keys = [key.expression() for key in parm.keyframes() if key.isExpressionSet()]
        is_text = isinstance(parm.parmTemplate(), hou.StringParmTemplate)
        text = parm.unexpandedString() if is_text and not keys else ""
        if named := privacy.secret_named([text, *keys]):
            raise CannotEvaluate(f"It reads {named}, which may be a secret.")
        for match in (each for code in (*keys, *text.split("`")[1::2]) for each in _CHANNEL.finditer(code)):
            if (match[2] is None or len(seen) > _MOST_FOLLOWED) and privacy.secrets():
                raise CannotEvaluate("It reads channels that cannot be traced, and one might hold a secret.")
            target = parm.node().parm(match[2]) if match[2] else None
            if target and target.path() not in seen:
                seen.add(target.path())
                pending.append(target)
