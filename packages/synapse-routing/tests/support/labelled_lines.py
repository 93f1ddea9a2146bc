"""Scores the parser on labelled lines: ours in ../data, and the reference set."""

import json
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"


def own_lines(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def reference_lines(file):
    for row in map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()):
        expect = dict(row["expect"])
        if not row["safe_without_model"]:
            op, args = None, {}
        elif row["kind"] == "recipe":
            op, args = "recipe", {"recipe": expect["recipe"], **expect.get("args", {})}
        elif row["kind"] == "knowledge":
            op, args = "lookup", {}
        else:
            op, args = expect.pop("op"), expect
            if "label" in args:
                args["parm"] = args.pop("label")
        yield {"text": row["text"], "op": op, "args": args}


def verdict(line, intent):
    """right, missed (declined, or only looked something up) or wrong (an unwanted change)."""
    if line["op"] is None:
        return "wrong" if intent and intent.changes else "right"
    if intent and intent.op == line["op"]:
        if intent.op == "lookup" or intent.args == line["args"]:
            return "right"
        if intent.op == "recall" and set(line["args"]["query"].split()) <= set(intent.args["query"].split()):
            return "right"
    return "wrong" if intent and intent.changes else "missed"


def score(parser, lines):
    """The lines that were missed, those that were wrong, and the share of safe lines answered rightly."""
    lines = list(lines)
    judged = [(line["text"], verdict(line, parser.parse(line["text"]))) for line in lines]
    missed, wrong = ([text for text, given in judged if given == kind] for kind in ("missed", "wrong"))
    safe = [given for line, (_, given) in zip(lines, judged, strict=True) if line["op"]]
    return missed, wrong, safe.count("right") / len(safe)
