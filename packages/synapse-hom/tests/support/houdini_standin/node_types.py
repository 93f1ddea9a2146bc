"""Node types, their categories, and asset definitions."""

import re
from functools import cached_property

from houdini_standin import definitions
from houdini_standin.basics import Color, enumeration, getters, main_only, strict, world
from houdini_standin.templates import ParmTemplateGroup

__all__ = [
    "HDADefinition",
    "HDAOptions",
    "HDASection",
    "NodeTypeCategory",
    "OpNodeType",
    "hda",
    "hdaEventType",
    "nodeTypeCategories",
    "preferredNodeType",
]

hdaEventType = enumeration(
    "hdaEventType", "AssetCreated AssetDeleted AssetSaved LibraryInstalled LibraryUninstalled"
)
GREY = Color((0.8, 0.8, 0.8))


@getters(name="_name")
class NodeTypeCategory:
    def __init__(self, name):
        self._name = name

    def nodeType(self, type_name):
        key = (self._name, type_name)
        if key not in world.types and (facts := definitions.facts(*key)) is not None:
            world.types[key] = OpNodeType(self, type_name, facts)
        return world.types.get(key)

    def nodeTypes(self):
        installed = (name for category, name in world.types if category == self._name)
        return {name: self.nodeType(name) for name in [*definitions.names(self._name), *installed]}


CATEGORIES = {name: NodeTypeCategory(name) for name in definitions.CATEGORIES}


@getters(name="_name", category="_category")
class OpNodeType:
    def __init__(self, category, name, facts):
        self._category, self._name, self._facts = category, name, facts

    @cached_property
    def _templates(self):
        return self._facts.get("parms", list)()

    def description(self):
        return self._facts.get("label") or self._name.title()

    def maxNumInputs(self):
        return self._facts.get("inputs", 0)

    def maxNumOutputs(self):
        return self._facts.get("outputs", 1)

    def childTypeCategory(self):
        return CATEGORIES.get(self._facts.get("holds"))

    def aliases(self):
        key = self._category._name
        return tuple(
            old for (each, old), new in definitions.ALIASES.items() if (each, new) == (key, self._name)
        )

    def deprecated(self):
        return self._facts.get("deprecated", False)

    def defaultColor(self):
        return GREY

    def parmTemplateGroup(self):
        return ParmTemplateGroup(self._templates)

    def instances(self):
        return tuple(node for node in world.by_id.values() if node._type is self)

    def definition(self):
        is_asset = self._facts.keys() & {"contents", "sections"}
        return HDADefinition(self, self._facts.get("sections", {})) if is_asset else None


@getters(contents="_text")
class HDASection:
    def __init__(self, text):
        self._text = text


@strict
class HDAOptions:
    def unlockNewInstances(self):
        return False


@getters(sections="_sections", options="_options", nodeTypeCategory="_category", nodeTypeName="_name")
class HDADefinition:
    def __init__(self, node_type, sections):
        self._category, self._name = node_type._category, node_type._name
        self._sections, self._options = (
            {name: HDASection(text) for name, text in sections.items()},
            HDAOptions(),
        )

    def isCurrent(self):
        return True

    def embeddedHelp(self):
        return self._sections["Help"].contents() if "Help" in self._sections else ""


@strict
class _Assets:
    def loadedFiles(self):
        return tuple(f"{each._name}.hda" for each in world.types.values() if each.definition())

    def definitionsInFile(self, file_path):
        held = (each.definition() for each in world.types.values() if f"{each._name}.hda" == file_path)
        return tuple(filter(None, held))

    def addEventCallback(self, event_types, callback):
        world.asset_callbacks.append((tuple(event_types), callback))

    def removeEventCallback(self, event_types, callback):
        world.asset_callbacks.remove((tuple(event_types), callback))


hda = _Assets()


def install(category, name, **facts):
    """What installing an asset library comes to."""
    world.types[category, name] = OpNodeType(CATEGORIES[category], name, facts)
    for events, callback in world.asset_callbacks:
        if hdaEventType.LibraryInstalled in events:
            callback(event_type=hdaEventType.LibraryInstalled, library_path=f"{name}.hda")


@main_only
def nodeTypeCategories():
    return dict(CATEGORIES)


@main_only
def preferredNodeType(name, parent_node=None):
    category, _, name = name.partition("/")
    if category not in CATEGORIES:
        return None
    name = definitions.ALIASES.get((category, name), name)
    known = CATEGORIES[category].nodeTypes()
    fitting = [each for each in known if re.fullmatch(rf"(\w+::)?{re.escape(name)}(::[\d.]+)?", each)]
    return (
        known[max(fitting, key=lambda each: each.rpartition("::")[2] * ("::" in each))] if fitting else None
    )
