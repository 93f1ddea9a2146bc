"""Writes small or very large scenes in Houdini's layout, for tests and benchmarks only.

    scene = SceneBuilder()
    scene.node("/obj/geo1", "geo")
    scene.node("/obj/geo1/box1", "box", parms={"size": (1, 2, 1), "t": (Expr("$F"), 0, 0)})
    scene.node("/obj/geo1/OUT", "null", inputs=["box1"], flags=["display"])
    path = scene.save(tmp_path / "shot.hip")

No Houdini has opened what this writes: it holds only the records that the reader needs.
"""

import base64
import json
import random
import re
import struct
from dataclasses import dataclass
from pathlib import Path

CONTAINERS = ("cpio", "HouLC", "HouNC", "mime")

_MANAGERS = ("obj", "out", "ch", "shop", "img", "vex", "mat", "stage", "tasks")
_FLAGS = (
    *("model", "template", "footprint", "xray", "bypass", "display", "render", "highlight", "unload"),
    *("savedata", "compress", "colordefault", "exposed"),
)
_STAT = "{\n  create 1700000000\n  modify 1700000000\n  author artist@studio\n  access 0777\n}\n"
_BOUNDARY = b"HOUDINIMIMEBOUNDARY0xD3ADD339-0x00000F49-0x56B122C9-0x00000001HOUDINIMIMEBOUNDARY"
_TRAILERS = {"cpio": "TRAILER!!!", "HouLC": "LIMITED_COMMERCIAL_FILE!!!", "HouNC": "NON_COMMERCIAL_FILE!!!"}


@dataclass
class Expr:
    """A component driven by an expression. `value` is the snapshot stored beside it."""

    code: str
    language: str = "hscript"
    value: object = 0
    channel: str | None = None


@dataclass
class Keys:
    """A keyframed component: `Keys({1: 0, 24: 5})` gives a value for each frame."""

    values: dict
    function: str = "bezier()"
    channel: str | None = None


def word(value):
    """A value as Houdini writes it: bare where it can be, and escaped either way."""
    if isinstance(value, bool):
        return '"on"' if value else '"off"'
    text = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return text if re.fullmatch(r"\S+", text) else f'"{text}"'


def parm_template(name, type="float", *, label=None, default=(), size=None, menu=None, tags=None, extra=""):
    """One `parm { }` of a dialog script, for `spare=` and `SceneBuilder.asset`."""

    def string(text):
        return json.dumps(str(text), ensure_ascii=False)

    lines = [f"name {string(name)}", f"label {string(label or name.title())}", f"type {type}"]
    lines += [f"size {size}"] if size else []
    lines += [f"default {{ {' '.join(map(string, default))} }}"] if default else []
    if menu:
        lines += ["menu {", *(f"{string(token)} {string(text)}" for token, text in menu.items()), "}"]
    lines += [f"parmtag {{ {string(tag)} {string(text)} }}" for tag, text in (tags or {}).items()]
    return "parm {\n" + "".join(f"    {line}\n" for line in [*lines, extra]) + "}\n"


class SceneBuilder:
    """`records` maps each record's name to its text or bytes; change it to make a damaged scene."""

    def __init__(
        self,
        *,
        fps=24,
        frame_range=(1, 240),
        playback_range=None,
        frame=1,
        version="21.0.512",
        variables=None,
    ):
        self.fps = fps
        first, last = playback_range or frame_range
        variables = {"_HIP_SAVEVERSION": version, **(variables or {})}
        escaped = {name: re.sub(r"(['\\])", r"\\\1", value) for name, value in variables.items()}
        self.records = {
            ".start": (
                f"tcur {(frame - 1) / fps}\nfps {fps}\n"
                f"tset {(frame_range[0] - 1) / fps} {frame_range[1] / fps}\nfrange {first} {last}\n"
            ),
            ".variables": "".join(f"set -g {name} = '{value}'\n" for name, value in escaped.items()),
            ".hou.session": "",
            ".OPlibraries": "",
            ".OPfallbacks": "",
        }
        self._types = {}
        self._assets = {}
        for manager in _MANAGERS:
            self.node(f"/{manager}", None)

    def node(
        self,
        path,
        type,
        *,
        inputs=(),
        parms=None,
        flags=(),
        locks=None,
        spare="",
        comment="",
        position=(0, 0),
        color=None,
        locked_asset=False,
        frozen=False,
        outputs=("output1",),
        expr_language="hscript",
    ):
        """Adds or replaces a node, and returns its path. A `type` of None writes no `.init`.

        inputs: per input, a sibling's name, `"name:output"`, `"(0)"` for the subnet's input,
            `"(dot_name)"`, or None for a gap.
        parms: per tuple, a value or a tuple of values; a value may be an `Expr` or `Keys`. A channel is
            named after its tuple, plus x, y, z or w, unless it gives its own `channel`.
        locks: per tuple, a bit for each locked component.
        """
        stem, parent = path[1:], path.rpartition("/")[0]
        self._types[path] = type
        if type:
            self.records[f"{stem}.init"] = f"type = {type}\nmatchesdef = {int(locked_asset)}\n"
        if spare:
            self.records[f"{stem}.spareparmdef"] = spare
        on = {*flags, "compress", "exposed", *(() if color else ["colordefault"])}
        states = " ".join(
            f"{flag} {'on' if flag in on else 'off'}" for flag in dict.fromkeys([*_FLAGS, *flags])
        )
        wires = [_origin(source) for source in inputs]
        self.records[f"{stem}.def"] = "".join(
            [
                "sopflags sopflags = \n" if self._types.get(parent) in ("geo", "sopnet") else "",
                f"comment {word(comment)}\nposition {position[0]} {position[1]}\nconnectornextid 2\n",
                f"flags =  lock {'hard' if frozen else 'off'} {states}\noutputsNamed3\n{{\n",
                *(f'{len(wires) + index} "{name}"\n' for index, name in enumerate(outputs)),
                "}\ninputsNamed3\n{\n",
                # Connector ids differ from indices in real scenes, so they do here too.
                *(f'{i + 7} \t{name} {out + 3} 1 "input{i + 1}"\n' for i, (name, out) in enumerate(wires)),
                "}\ninputs\n{\n",
                *(f"{index} \t{name} {output} 1\n" for index, (name, output) in enumerate(wires)),
                f"}}\nstat\n{_STAT}color {_color(color or (0.8, 0.8, 0.8))}\n",
                f'delscript ""\nexprlanguage {expr_language}\nend\n',
            ]
        )
        self._write_parms(stem, parms or {}, locks or {})
        self.records[f"{stem}.userdata"] = b"\0\0\0\1\0\r___Version___\0\0\0\3\0\x0821.0.512"
        return path

    def _write_parms(self, stem, parms, locks):
        entries, channels = [], []
        for name, values in parms.items():
            values = values if isinstance(values, tuple | list) else [values]
            body = ""
            for index, value in enumerate(values):
                if isinstance(value, Expr | Keys):
                    channel = value.channel or name + ("xyzw"[index] if len(values) > 1 else "")
                    stored = value.value if isinstance(value, Expr) else value.values[min(value.values)]
                    channels.append(self._channel(channel, value))
                    body += f"[ {channel}\t{word(stored)} ] \t"
                else:
                    body += word(value) + "\t"
            entries.append(f"{name}\t[ 0\tlocks={locks.get(name, 0)} ]\t(\t{body})\n")
        self.records.pop(f"{stem}.chn", None)
        if channels:
            self.records[f"{stem}.chn"] = "{\n" + "".join(channels) + "  }\n"
        self.records[f"{stem}.parm"] = "{\nversion 0.8\n" + "".join(entries) + "}\n"

    def _channel(self, name, value):
        if isinstance(value, Expr):
            language = " language = python" if value.language == "python" else ""
            lines = [f"segment {{ length = 0 expr = {word(value.code)}{language} }}"]
        else:
            frames = sorted(value.values)
            lines = [f"start = {(frames[0] - 1) / self.fps}"]
            for frame, following in zip(frames, [*frames[1:], frames[-1]], strict=True):
                length, ends = (following - frame) / self.fps, (value.values[frame], value.values[following])
                lines.append("segment { options = {\t autoslope  ai ao }\n")
                lines.append(f"length = {length} value = {ends[0]} {ends[1]}")
                lines.append(f"expr = {word(value.function)} }}")
        lines = ["lefttype = extend", "righttype = extend", "flags = 0", *lines]
        return f"    channel {name} {{\n" + "".join(f"      {line}\n" for line in lines) + "    }\n"

    def dot(self, path, source=None):
        """Adds a dot, and returns the text that names it in `inputs`."""
        fields = {"version": 1, "posx": 0, "posy": 0, "pinned": False}
        if source:
            fields["input"] = "{} {} 1".format(*_origin(source))
        self.records[f"{path[1:]}.networkdotinit"] = json.dumps(fields, indent="\t") + "\n"
        return f"({path.rpartition('/')[2]})"

    def note(self, path, text, *, position=(0, 0), size=(2.5, 2.5), color=(1, 0.969, 0.522)):
        self.records[f"{path[1:]}.postitinit"] = "type = postitnote\nmatchesdef = 0\n"
        self.records[f"{path[1:]}.postitdef"] = (
            f"text {word(text)}\nposition {position[0]} {position[1]}\nsize {size[0]} {size[1]}\n"
            f"flags = minimize off\nstat\n{_STAT}color {_color(color)}\nend\n"
        )

    def box(self, path, title="", members=(), *, position=(0, 0), size=(4, 4), owner=None):
        """`members` names sibling nodes and notes; `owner` names the box that holds this one."""
        parent, _, name = path[1:].rpartition("/")
        fields = {"color": _color((0.52, 0.52, 0.52)), "comment": title, "minimized": 0}
        fields |= {"x_position": position[0], "y_position": position[1], "width": size[0], "height": size[1]}
        fields |= {"owner": owner} if owner else {}
        lines = "".join(f"\t{key} := {word(value)};\n" for key, value in fields.items())
        self.records[f"{path[1:]}.netboxinit"] = f"2\n2\n{{\n{lines}}}\n{_STAT}"
        for member in members:
            kind = "postitnetbox" if f"{parent}/{member}.postitdef" in self.records else "netbox"
            self.records[f"{parent}/{member}.{kind}"] = name + "\n"

    def asset(
        self, category, name, script="", *, label="", inputs=(0, 1), outputs=1, library="otls/studio.hda"
    ):
        """Defines an asset type. `script` is the inside of its dialog script: see `parm_template`."""
        namespace, bare = re.fullmatch(r"((?:[^:]+::(?=\D))*)(.*)", name).groups()
        qualified = f"{namespace}{category}/{bare}"
        texts = [name, label or name, "", "", "", "", category, "", "", "", ""]
        entry = struct.pack(">I", 5) + b"".join(map(_sized, texts)) + struct.pack(">II7xI", *inputs, outputs)
        dialog = f"# Dialog script for {name}\n\n{{\n    name\t{name}\n{script}\n}}\n"
        # Like a real stub, it nests whole containers, end markers included.
        contents = b"".join(pack({"hdaroot.init": "type = subnet\n"}, container) for container in _TRAILERS)
        self._assets[qualified] = (entry, _library({"DialogScript": dialog.encode(), "Contents": contents}))
        index = struct.pack(">I", len(self._assets)) + b"".join(entry for entry, _ in self._assets.values())
        stubs = {key: stub for key, (_, stub) in self._assets.items()}
        self.records[".OPdummydefs"] = _library({"INDEX_SECTION": index, **stubs})
        self.records[".OPfallbacks"] += f"{qualified} {library}\n"

    def to_bytes(self, container="cpio"):
        return pack({**self.records, ".cwd": "opcf /\ntakeset Main\n"}, container)

    def save(self, path, container=None):
        """Writes the scene, by default in the container that goes with the extension."""
        path = Path(path)
        usual = {".hiplc": "HouLC", ".hipnc": "HouNC"}.get(path.suffix, "cpio")
        path.write_bytes(self.to_bytes(container or usual))
        return path


def pack(records, container):
    if container == "mime":
        return _pack_mime(records)
    parts = []
    for name, body in {**records, _TRAILERS[container]: b""}.items():
        name, body = name.encode() + b"\0", body.encode() if isinstance(body, str) else body
        if container == "cpio":
            parts += [b"070707%053o%06o%011o" % (0, len(name), len(body)), name, body]
        else:
            parts += [container.encode() + b"\x1a1033600baa06553f10009a7e5952", name, body]
    return b"".join(parts)


def _pack_mime(records):
    parts = [b'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="%b"\n' % _BOUNDARY]
    for name, body in records.items():
        parts.append(b'\n--%b\nContent-Disposition: attachment; filename="%b"\n' % (_BOUNDARY, name.encode()))
        if isinstance(body, str):
            parts += [b"Content-Type: text/plain\n\n", body.encode()]
        else:
            parts.append(b"Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64\n\n")
            parts += [base64.b64encode(body[at : at + 50]) + b"\n" for at in range(0, len(body), 50)]
    return b"".join([*parts, b"\n--%b--\n" % _BOUNDARY])


def _origin(source):
    name, _, output = (source or '""').partition(":")
    return name, int(output or 0)


def _color(rgb):
    return "UT_Color RGB {} {} {} ".format(*rgb)


def _sized(text):
    return struct.pack(">I", len(text.encode())) + text.encode()


def _library(sections):
    table, offset = b"", 0
    for name, body in sections.items():
        table += _sized(name) + struct.pack(">III", offset, len(body), 0)
        offset += len(body)
    return b"INDX" + struct.pack(">III", 0, 0, len(sections)) + table + b"".join(sections.values())


_ZERO, _ONE = (0, 0, 0), (1, 1, 1)
_TRANSFORM = {
    "t": _ZERO,
    "r": _ZERO,
    "s": _ONE,
    "p": _ZERO,
    "pr": _ZERO,
    "scale": 1,
    "xOrd": "srt",
    "rOrd": "xyz",
}
_SOURCES = {
    "box": {"size": _ONE, "t": _ZERO, "r": _ZERO, "scale": 1, "divs": (3, 3, 3), "dodivs": False},
    "grid": {"size": (10, 10), "t": _ZERO, "r": _ZERO, "rows": 10, "cols": 10},
    "sphere": {"rad": _ONE, "t": _ZERO, "r": _ZERO, "scale": 1, "freq": 2, "rows": 13, "cols": 24},
}
_FILTERS = {
    "xform": {"group": "", **_TRANSFORM, "shear": _ZERO, "attribs": "*", "invertxform": False},
    "attribwrangle": {"group": "", "class": "point", "snippet": '@P.y += noise(@P) * chf("amp");\n@Cd = 1;'},
    "blast": {"group": "@P.y<0", "negate": False, "fillhole": False, "removegrp": False},
    "normal": {"group": "", "cuspangle": 60, "normalize": False, "reverse": False},
    "polyextrude::2.0": {"dist": 0.1, "inset": 0, "twist": 0, "divs": 1},
    "scatter::2.0": {"group": "", "npts": 1000, "seed": 0, "relaxpoints": True, "relaxiterations": 10},
}
_SUBJECTS = ("tower", "bridge", "crowd", "debris", "road", "tree", "rock", "cable", "roof", "window", "river")


def large_scene(nodes, parms_each=20, *, seed=0):
    """A builder holding exactly `nodes` nodes, each with `parms_each` parameter tuples.

    Objects hold branching SOP chains and subnets, with an occasional bypass, comment, expression and note.
    Types and their leading parameters are Houdini's; `extra1`, `extra2`... make up the count.
    """
    scene, rng = SceneBuilder(variables={"HIP": "/show/shot010"}), random.Random(seed)

    def add(path, type, parms, **options):
        parms = dict(list(parms.items())[:parms_each])
        parms |= {f"extra{n + 1}": rng.randrange(100) / 10 for n in range(parms_each - len(parms))}
        scene.node(path, type, parms=parms, **options)

    def fill(network, count, depth):
        ends = ["(0)"] if depth else []
        index = 0
        while count > 1:
            index, count, roll = index + 1, count - 1, rng.random()
            if not ends or (roll < 0.1 and len(ends) < 4):
                type, inputs = rng.choice(list(_SOURCES)), []
            elif roll < 0.25 and len(ends) > 1:
                type, inputs, ends = "merge", ends, []
            else:
                nests = roll > 0.96 and depth < 3 and count > 12
                type, inputs = "subnet" if nests else rng.choice(list(_FILTERS)), [ends.pop()]
            name = f"{type.partition(':')[0]}{index}"
            if rng.random() < 0.3:
                name = f"{rng.choice(_SUBJECTS)}_{name}"
            parms = dict(_SOURCES.get(type) or _FILTERS.get(type, {}))
            if "t" in parms and rng.random() < 0.2:
                parms["t"] = (Expr("$F*0.1"), rng.randrange(9), 0)
            add(
                f"{network}/{name}",
                type,
                parms,
                inputs=inputs,
                position=(3 * len(ends), -index),
                flags=["bypass"] if rng.random() < 0.01 else [],
                comment="Check before publishing" if rng.random() < 0.005 else "",
            )
            ends.append(name)
            if type == "subnet":
                inside = rng.randint(4, min(count - 2, 40))
                fill(f"{network}/{name}", inside, depth + 1)
                count -= inside
        if count:
            flags = ["display", "render"]
            add(f"{network}/OUT", "null", {}, inputs=ends[-1:], position=(0, -index - 1), flags=flags)

    objects = 0
    while nodes:
        objects += 1
        path, inside = f"/obj/{rng.choice(_SUBJECTS)}{objects}", min(nodes - 1, rng.randint(20, 200))
        add(path, "geo", _TRANSFORM, position=(4 * (objects % 12), -(objects // 12)), flags=["display"])
        fill(path, inside, 0)
        if objects % 25 == 0:
            scene.note(f"{path}/__stickynote1", "Cache this before the next review")
        nodes -= inside + 1
    return scene
