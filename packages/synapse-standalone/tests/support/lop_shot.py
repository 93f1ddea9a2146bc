"""Builds LOP networks through the tools, and cooks them."""

from pxr import UsdGeom

from synapse import Session
from synapse.scene.usd.stages import Stages
from synapse.standalone.host import StandaloneHost

ASSET = """#usda 1.0
(
    defaultPrim = "Chair"
    upAxis = "Z"
    metersPerUnit = 0.01
    timeCodesPerSecond = 30
    startTimeCode = 10
    endTimeCode = 20
)
def Xform "Chair" (
    kind = "component"
    prepend variantSets = "size"
    variants = { string size = "small" }
) {
    variantSet "size" = {
        "small" {
            def Cube "seat" {
                double size = 1
            }
        }
        "large" {
            def Cube "seat" {
                double size = 3
            }
        }
    }
}
"""


class Shot:
    def __init__(self, scene=None, project=None):
        self.host = StandaloneHost(scene, project)
        self.session = Session.over(self.host, approver=lambda proposal: True)

    def do(self, tool, **arguments):
        receipt = self.session.call(tool, **arguments)
        assert receipt.succeeded, receipt.text
        return receipt

    def add(self, type, name, *inputs, parent="/stage", wires=None, **parms):
        """Colons in parm names are written as `__`."""
        parms = {key.replace("__", ":"): value for key, value in parms.items()}
        node = {
            "type": type,
            "name": name,
            "inputs": list(inputs),
            "parms": parms,
            "named_inputs": wires or {},
        }
        self.do("synapse_build", parent=parent, nodes=[node | {"display": parent == "/stage"}])
        return name

    def set(self, name, **parms):
        self.do("houdini_set_parms", node=f"/stage/{name}", parms=parms, replace=True)

    def cook(self, name="", frame=None):
        path = f"/stage/{name}".rstrip("/")
        return self.host.visit(lambda: self.host.capability(Stages).cook(path, frame))

    def stage(self, name="", frame=None):
        cooked = self.cook(name, frame)
        assert not cooked.partial, cooked.errors
        return cooked.stage

    def value(self, path, name="", frame=1):
        return self.stage(name, frame).GetAttributeAtPath(path).Get(frame)


def paths(stage):
    return sorted(str(prim.GetPath()) for prim in stage.Traverse())


def world(stage, path, frame=1, point=(0, 0, 0)):
    matrix = UsdGeom.Imageable(stage.GetPrimAtPath(path)).ComputeLocalToWorldTransform(frame)
    return tuple(round(each, 5) + 0 for each in matrix.Transform(point))


def keyed(*keys):
    return {"keys": [{"frame": frame, "value": value, "interpolation": "linear"} for frame, value in keys]}
