"""A memory as one document: markdown, JSON Lines or a USD layer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import orjson

from synapse.memory.markdown import page
from synapse.memory.models import Memory
from synapse.memory.records import to_record

if TYPE_CHECKING:
    from synapse.memory.store import SynapseMemory


def to_markdown(memory: SynapseMemory) -> str:
    memories = memory.get_recent(None, include_archived=True)
    with memory.reading() as catalog:
        replaced = {each.id: later for each in memories if (later := catalog.successor_id(each.id))}
    return page("Memory", memories, replaced)


def to_jsonl(memory: SynapseMemory) -> str:
    """Every version of every memory, as `synapse memory import` reads them."""
    ids = [each.id for each in memory]
    with memory.reading() as catalog:
        versions = (shelf.memory(row) for id in ids for shelf, row in catalog.versions(id))
        return "".join(orjson.dumps(to_record(each)).decode() + "\n" for each in versions)


def to_usda(memory: SynapseMemory) -> str:
    memories = list(memory)
    names = {each.id: _prim_name(each.id) for each in memories}
    lines = ["#usda 1.0", "(", '    defaultPrim = "SynapseMemory"']
    lines += ["    customLayerData = {", "        int synapseMemoryFormat = 1", "    }", ")", ""]
    lines += ['def Scope "SynapseMemory"', "{"]
    for each in memories:
        lines += [f'    def Scope "{names[each.id]}"', "    {"]
        lines += [f"        custom {line}" for line in _properties(each, names)]
        lines += ["    }"]
    return "\n".join([*lines, "}", ""])


FORMATS = {"md": to_markdown, "jsonl": to_jsonl, "usda": to_usda}


def _properties(memory: Memory, names: dict[str, str]) -> Iterable[str]:
    texts = {
        "id": memory.id,
        "content": memory.content,
        "type": memory.memory_type,
        "tier": memory.tier,
        "author": memory.author,
        "createdAt": memory.created_at.isoformat(),
        "scene": memory.hip_file,
        "values": orjson.dumps([each[:3] for each in memory.values]).decode() if memory.values else "",
    }
    yield from (f"string synapse:{name} = {_string(text)}" for name, text in texts.items() if text)
    for name, words in (("tags", memory.tags), ("nodes", memory.node_paths)):
        if words:
            yield f"string[] synapse:{name} = [{', '.join(map(_string, words))}]"
    if memory.frame is not None:
        yield f"double synapse:frame = {memory.frame}"
    yield from (f"bool synapse:{flag} = 1" for flag in ("pinned", "archived") if getattr(memory, flag))
    for kind in sorted({link.link_type for link in memory.links}):
        targets = {names[to] for to, each, _ in memory.links if each is kind and to in names}
        if targets:
            yield f"rel synapse:{kind} = [{', '.join(f'</SynapseMemory/{each}>' for each in sorted(targets))}]"


def _prim_name(id: str) -> str:
    return re.sub(r"^\d|\W", lambda found: f"_{ord(found[0]):x}_", id)


def _string(text: str) -> str:
    """Written here, since Houdini's USD is not ours to load and the library must work without one."""
    return '"' + re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\{ord(found[0]):03o}", text) + '"'
