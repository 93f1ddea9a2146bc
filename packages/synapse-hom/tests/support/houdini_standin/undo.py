"""`hou.undos`. A group never rolls back, leaves no entry when empty, and adds nothing inside another."""

from contextlib import contextmanager

from houdini_standin.basics import OperationFailed, strict, world

__all__ = ["undos"]


@contextmanager
def grouped(label):
    if world.group is not None:
        yield
        return
    world.group = []
    try:
        yield
    finally:
        steps, world.group = world.group, None
        if steps:
            world.undos.append((label, steps))


@contextmanager
def unrecorded():
    was, world.undo_enabled = world.undo_enabled, False
    try:
        yield
    finally:
        world.undo_enabled = was


@strict
class _Undos:
    def areEnabled(self):
        return world.undo_enabled

    def group(self, label):
        return grouped(label)

    def disabler(self):
        return unrecorded()

    def undoLabels(self):
        return tuple(label for label, _ in reversed(world.undos))

    def redoLabels(self):
        return tuple(label for label, _ in reversed(world.redos))

    def performUndo(self):
        for _, undo in reversed(self._move(world.undos, world.redos)):
            undo()

    def performRedo(self):
        for do, _ in self._move(world.redos, world.undos):
            do()

    def _move(self, source, target):
        if world.group is not None:
            raise OperationFailed("Cannot undo within an undo group")
        if not source:
            raise OperationFailed("Nothing to undo")
        target.append(source.pop())
        return target[-1][1]


undos = _Undos()
