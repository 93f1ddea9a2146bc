"""Reads Houdini scene files without Houdini. It never writes one, and never runs code found in one."""

from synapse.hip.assets import AssetDefinition
from synapse.hip.channels import Channel, Key
from synapse.hip.errors import (
    CutFile,
    DamagedFile,
    EmptyFile,
    ForeignFile,
    HipError,
    MissingFile,
    NotAFile,
    PastLimit,
)
from synapse.hip.file import HipFile, parse, read
from synapse.hip.items import Box, Dot, Note
from synapse.hip.node import Input, Node
from synapse.hip.parms import ChannelRef, Parm
from synapse.hip.templates import ParmTemplate, Script

__all__ = [
    "AssetDefinition",
    "Box",
    "Channel",
    "ChannelRef",
    "CutFile",
    "DamagedFile",
    "Dot",
    "EmptyFile",
    "ForeignFile",
    "HipError",
    "HipFile",
    "Input",
    "Key",
    "MissingFile",
    "Node",
    "NotAFile",
    "Note",
    "Parm",
    "ParmTemplate",
    "PastLimit",
    "Script",
    "parse",
    "read",
]
