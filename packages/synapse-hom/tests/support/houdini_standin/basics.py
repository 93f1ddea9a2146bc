"""The state of the stand-in, its errors and enumerations, and the main-thread rule."""

import functools
import inspect
import itertools
import struct
import threading
from collections import deque


class Error(Exception):
    def instanceMessage(self):
        return str(self)


_ERRORS = "ObjectWasDeleted OperationFailed PermissionError InvalidInput LoadWarning KeyframeValueNotSet"
ObjectWasDeleted, OperationFailed, PermissionError, InvalidInput, LoadWarning, KeyframeValueNotSet = (
    type(name, (Error,), {}) for name in _ERRORS.split()
)


class WrongThread(BaseException):
    """Houdini would crash, sooner or later. Nothing may catch this."""


class Stalled(BaseException):
    """Houdini would be showing a dialog now, and waiting for a click."""


class EnumValue:
    def __init__(self, name):
        self._name = name

    def name(self):
        return self._name

    def __repr__(self):
        return self._name


def enumeration(name, members):
    return type(name, (), {member: EnumValue(member) for member in members.split()})


nodeEventType = enumeration(
    "nodeEventType",
    """AppearanceChanged BeingDeleted ChildCreated ChildDeleted FlagChanged IndirectInputRewired InputRewired
    NameChanged NetworkBoxChanged NetworkBoxCreated NetworkBoxDeleted ParmTupleAnimated ParmTupleChanged
    ParmTupleChannelChanged ParmTupleLockChanged PositionChanged SpareParmTemplatesChanged StickyNoteChanged
    StickyNoteCreated StickyNoteDeleted""",
)
nodeFlag = enumeration("nodeFlag", "Bypass Display Lock Render Template")
exprLanguage = enumeration("exprLanguage", "Hscript Python")
scriptLanguage = enumeration("scriptLanguage", "Hscript Python")
_MAIN = threading.main_thread().ident


class World:
    def __init__(self):
        self.ids = itertools.count(1)
        self.reset()

    def reset(self, *, ui=True, undo=True):
        self.ui, self.undo_enabled = ui, undo
        self.undos, self.redos, self.group = [], [], None
        self.posted, self.idle = deque(), []
        self.file_callbacks, self.asset_callbacks = [], []
        self.file, self.unsaved, self.license = None, False, "Commercial"
        self.types, self.by_id, self.root, self.selected = {}, {}, None, {}
        self.silent = False
        """Set by a test, so that no node event is sent."""
        self.cooks = 0
        """How often an expression was evaluated, any of which could have cooked."""
        self.extra = {}

    def change(self, do, undo, label="Change"):
        do()
        self.unsaved = True
        if self.undo_enabled:
            self.redos = []
            if self.group is None:
                self.undos.append((label, [(do, undo)]))
            else:
                self.group.append((do, undo))

    def assign(self, target, name, value, notify, label="Change"):
        def to(state):
            return lambda: (setattr(target, name, state), notify())

        self.change(to(value), to(getattr(target, name)), label)


world = World()


def main_only(function):
    @functools.wraps(function)
    def guarded(*arguments, **keywords):
        if threading.get_ident() != _MAIN:
            raise WrongThread(function.__qualname__)
        if arguments and getattr(arguments[0], "_dead", False):
            raise ObjectWasDeleted("Attempt to access an object that no longer exists in Houdini.")
        return function(*arguments, **keywords)

    return guarded


def strict(cls):
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, main_only(member))
    return cls


def extends(cls):
    """Gives the methods and fields of the decorated class to `cls`, for a topic that adds to another's."""

    def add(more):
        for name, member in vars(strict(more)).items():
            if not name.startswith("__"):
                setattr(cls, name, member)

    return add


def getters(**fields):
    """Gives a class a method for each plain field."""

    def add(cls):
        for method, field in fields.items():
            setattr(cls, method, lambda self, field=field: getattr(self, field))
        return strict(cls)

    return add


class Vector2:
    def __init__(self, values):
        self._values = tuple(map(float, values))

    def __getitem__(self, index):
        return self._values[index]


class Color:
    def __init__(self, rgb):
        self._rgb = struct.unpack("3f", struct.pack("3f", *rgb))  # Houdini keeps colours in single precision.

    def rgb(self):
        return self._rgb


__all__ = [
    "Color",
    "EnumValue",
    "Error",
    "InvalidInput",
    "KeyframeValueNotSet",
    "LoadWarning",
    "ObjectWasDeleted",
    "OperationFailed",
    "PermissionError",
    "Vector2",
    "exprLanguage",
    "nodeEventType",
    "nodeFlag",
    "scriptLanguage",
]
