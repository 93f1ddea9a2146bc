"""Which parm values would run code or redirect output. When in doubt, a value counts as code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from synapse.core.effects import EffectKind
from synapse.scene.nodes import Node, Value
from synapse.scene.types import ParmTemplate, base_name
from synapse.scene.wording import plain_name

# HScript expression functions that only compute or read. Any other may be `system`, `run`, `pythonexprs`,
# `eval` or a function of the scene's own, so it needs a person's yes.
PURE_FUNCTIONS = frozenset(
    """
    abs acos asin atan atan2 ceil clamp cos cosh deg exp fit fit01 fit10 fit11 floor frac hsv int log log10
    max min noise pow rad rand rgb rint round sign sin sinh smooth snoise sqrt sturb tan tanh trunc turb
    wrap distance length angvel if ifs modblend pulse ch chf chs chsop chsraw cht chramp chexist chstart
    chend bezier constant cubic cycle cycleoffset cycleoffsett cyclet ease easein easeout easep easeinp
    easeoutp linear match matchin matchout qlinear quintic repeat repeatt spline vmatch vmatchin vmatchout
    arg argc atof ftoa ftrim index padzero rindex strcasecmp strcasematch strcat strcmp strlen strmatch
    strreplace substr tolower toupper bbox centroid detail details detailsmap hasdetailattrib haspointattrib
    hasprimattrib npoints npointsgroup nprims nprimsgroup nvertices point points prim prims vertex vertexs
    origin vorigin vtorigin vrorigin opdigits opexist opfullpath opinput opinputpath opname opninputs optype
    oprelativepath stamp stamps lopinputprim lopinputprims loplastmodifiedprim loplastmodifiedprims
    pdgattribute pdgattributes
    """.split()
)
_EXPRESSION_PARTS = re.compile(
    r"""\s+ | [-+*/%^<>=!&|?:,().] | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w(])
    | "[^"\\`\n]*+"(?!\s*\() | '[^'\\`\n]*+'(?!\s*\()
    | (?:[$@][\w.]++|\$\{\w++\}|D_[XYZ](?:MIN|MAX|SIZE)?+\b)(?!\s*\()
    | (?P<function>[A-Za-z_]\w*+)\s*\(""",
    re.VERBOSE | re.ASCII,
)

_CODE_NAMES = tuple(
    (kind, re.compile(pattern, re.IGNORECASE))
    for kind, pattern in (
        (
            EffectKind.PYTHON,
            r"python|hython|pyobject|(pre|post)py$|callback|^(cooktask|generate|regeneratestatic|partition"
            r"|mapstatic|mapdynamic|addinternaldependencies|submitasjob|endsharedserver|transferfile|getloguri"
            r"|getstatusuri|custombutton|on(schedule|start|stop|tick)\w*)$",
        ),
        (
            EffectKind.SHELL,
            r"command|cmd|(pre|post)shell|program$|progname|binary$|(custom|extra)args|ffmpegpath|env(name|value)",
        ),
        (
            EffectKind.VEX,
            r"snippet|vexpr|vexcode|vexscript|cvex|vexpiece|expression|expr$|strexpr|kernel(code|file|options)?$"
            r"|(?<!en)(?<!de)(?<!time)(?<!status)code$",
        ),
        (EffectKind.HSCRIPT, r"(?<!de)script|(^|_)l?(pre|post)(render|frame|write|snapshot)$"),
    )
)
_LANGUAGES = {
    "python": EffectKind.PYTHON,
    "hscript": EffectKind.HSCRIPT,
    "vex": EffectKind.VEX,
    "opencl": EffectKind.VEX,
}
_OUTPUT_NAMES = re.compile(
    r"((sop|lop|cop|dop|chop|dsm_|custom|sampled|recipe|layer)output|picture(_rgb|_id)?|savepath|productname"
    r"|out(put)?_?(image|file|filepath|filename|dir|directory|folder|path|ifd|usd)|base(dir|directory|name)"
    r"|explicitcachename|diskfile|dcmfilename|dsmfilename)_?$",
    re.IGNORECASE,
)
_FILE_MODES = ("filemode", "volumefilemode", "sdf_volumefilemode")
_WRITING_TYPES = re.compile(r"rop_|_rop$|cache|export|output")


def is_pure(expression: str) -> bool:
    """Whether an HScript expression is made only of numbers, plain strings, variables and pure functions."""
    position = 0
    while position < len(expression):
        part = _EXPRESSION_PARTS.match(expression, position)
        if part is None or (part["function"] and part["function"] not in PURE_FUNCTIONS):
            return False
        position = part.end()
    return True


def code_in(value: Value) -> Iterator[EffectKind]:
    """The code that evaluating this value would run."""
    for key in value.keys:
        if key.language == "python":
            yield EffectKind.PYTHON
        elif not is_pure(key.expr):
            yield EffectKind.HSCRIPT
    if isinstance(value.raw, str) and "`" in value.raw:
        parts = value.raw.split("`")
        # An escaped backtick shifts which stretches Houdini takes for expressions.
        if "\\`" in value.raw or not all(map(is_pure, parts[1::2])):
            yield EffectKind.HSCRIPT


def code_parm(template: ParmTemplate) -> EffectKind | None:
    """The kind of code that a node runs from this parm, if it does."""
    if template.kind != "string":
        return None
    if template.code.lower() in _LANGUAGES:
        return _LANGUAGES[template.code.lower()]
    name = re.sub(r"[_\d]*\d[_\d]*$", "", plain_name(template.name))
    if name.endswith("_control"):
        return None
    return next((kind for kind, pattern in _CODE_NAMES if pattern.search(name)), None)


def is_output_path(node: Node, template: ParmTemplate) -> bool:
    if template.kind != "string":
        return False
    name = re.sub(r"\d+$", "", plain_name(template.name))
    writes = (
        node.category == "Driver" or _WRITING_TYPES.search(base_name(node.type or "")) or file_writes(node)
    )
    return bool(_OUTPUT_NAMES.search(name) or (writes and name in ("file", "filename", "filepath", "output")))


def writes_on_cook(node: Node, name: str, value: Value) -> bool:
    """Whether this switch makes the node overwrite a file just by being looked at."""
    if name == "explicitcache":
        return bool(value.keys) or value.raw not in (0, "off")
    of_a_file_dop = node.category == "Dop" and node.type in ("file", "filedata")
    is_mode = name in _FILE_MODES or (name == "mode" and of_a_file_dop)
    return is_mode and value.raw not in ("read", "none", 1, 3)


def file_writes(node: Node) -> bool:
    switches = ((name, node.parms.get(name)) for name in (*_FILE_MODES, "mode", "explicitcache"))
    return any(
        parm and parm[0].raw is not None and writes_on_cook(node, name, parm[0]) for name, parm in switches
    )
