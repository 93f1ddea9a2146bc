"""Messages in words. What a sender wrote is always quoted on one line, so it cannot pose as anything else."""

from __future__ import annotations

from datetime import UTC, datetime, tzinfo

from synapse.mesh.envelope import Message
from synapse.mesh.lines import parsed


def quoted(text: str, most: int | None = None) -> str:
    cut = f" (+{len(text) - most:,} characters)" if most is not None and len(text) > most else ""
    return repr(text[:most]) + cut


def line(message: Message, most: int | None = 200, zone: tzinfo = UTC) -> str:
    marks = [
        "" if message.signature == "ok" else f"[!{message.signature.upper()}]",
        message.to if ":" in message.to else "",
        "" if message.urgency == "normal" else message.urgency,
        "encrypted" if message.encrypted else "",
    ]
    heading = " ".join(filter(None, (f"[{_time(message.sent_at, zone)}]", message.id, *marks)))
    return f"{heading}: {_content(message, most)}"


def withheld(counts: dict[str, int]) -> str:
    return "Withheld: " + ", ".join(f"{count} {reason}" for reason, count in sorted(counts.items())) + "."


def _content(message: Message, most: int | None) -> str:
    if message.kind == "text":
        return quoted(message.body, most)
    fields = parsed(message.body)

    def field(name: str, most: int | None = most) -> str:
        return quoted(str(fields.get(name, "")), most)

    if message.kind == "handoff":
        note = f" with the note {field('note')}" if fields.get("note") else ""
        return f"hands over a {field('what', 20)} from {field('scene', 80)}{note}: {field('text')}"
    if message.kind == "proposal":
        return f"asks for a person's approval of {field('proposal_id', 32)}: {field('description')}"
    if message.kind == "verdict":
        said = "yes" if fields.get("approved") is True else "no"
        return f"says {said} to {field('proposal', 32)}; the gate checks that when the call is sent again"
    return f"{message.kind} {quoted(message.body, most)}"


def _time(seconds: float, zone: tzinfo) -> str:
    try:
        return f"{datetime.fromtimestamp(seconds, zone):%m-%d %H:%M %Z}"
    except (OverflowError, OSError, ValueError):
        return "long ago"
