"""Takes. A switch changes values without sending any event, and a take's other parms cannot be set."""

from houdini_standin import basics, parms
from houdini_standin.basics import OperationFailed, getters, strict, world

__all__ = ["Take", "takes"]


@getters(name="_name", parent="_parent")
class Take:
    def __init__(self, name, parent):
        self._name, self._parent, self._children = name, parent, []
        self._other = {}
        """By node and parm tuple, the states that are not in the scene at present."""

    def _chain(self):
        return [*self._parent._chain(), self] if self._parent else []

    def _swap(self):
        for (node, _), states in self._other.items():
            present = {name: node.parm(name)._state for name in states}
            node._states = node._states | states
            states.update(present)

    def isCurrent(self):
        return takes.currentTake() is self

    def children(self):
        return tuple(self._children)

    def addChildTake(self, name):
        self._children.append(Take(name, self))
        return self._children[-1]

    def destroy(self):
        self._parent._children.remove(self)

    def parmTuples(self):
        return tuple(node.parmTuple(name) for node, name in self._other if not node._dead)

    def hasParmTuple(self, parm_tuple):
        return (parm_tuple._node, parm_tuple._name) in self._other

    def addParmTuple(self, parm_tuple):
        if not self.isCurrent():
            raise OperationFailed("The take is not the current take")
        self._other[parm_tuple._node, parm_tuple._name] = {
            each._name: each._state for each in parm_tuple._parms
        }

    def removeParmTuple(self, parm_tuple):
        node = parm_tuple._node
        node._states = node._states | self._other.pop((node, parm_tuple._name))


@strict
class _Takes:
    def rootTake(self):
        return world.extra.setdefault("main_take", Take("Main", None))

    def currentTake(self):
        return world.extra.get("take") or self.rootTake()

    def findTake(self, take_name):
        pending = [self.rootTake()]
        while pending and pending[-1]._name != take_name:
            pending += pending.pop()._children
        return pending[-1] if pending else None

    def setCurrentTake(self, take):
        for each in (*reversed(self.currentTake()._chain()), *take._chain()):
            each._swap()
        world.extra["take"] = take


takes = _Takes()
_store = parms.Parm._store


def _store_if_included(self, *arguments, **fields):
    take = world.extra.get("take")
    if take and take._parent and not take.hasParmTuple(self._tuple):
        raise basics.PermissionError("Failed to modify node or parameter because of a permission error.")
    _store(self, *arguments, **fields)


parms.Parm._store = _store_if_included
