"""A small USD shot, and a session on it that the USD tests drive as a user would."""

from synapse import Session
from synapse.standalone.host import StandaloneHost

ASSET = """#usda 1.0
(defaultPrim = "chair")
def Xform "chair" (variantSets = "size"
    variants = { string size = "small" }) {
    def Cube "seat" {
        color3f[] primvars:displayColor = [(1, 0, 0)]
    }
    variantSet "size" = {
        "small" {
            over "seat" {
                double size = 1
            }
        }
        "large" {
            over "seat" {
                double size = 4
            }
        }
    }
}
"""

SHOT = """#usda 1.0
(
    upAxis = "Y"
    metersPerUnit = 1
    timeCodesPerSecond = 30
)
def Xform "world" {
    double3 xformOp:translate = (10, 0, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Sphere "ball" (apiSchemas = ["MaterialBindingAPI"]) {
        double radius = 2
        rel material:binding = </looks/clay>
    }
    def Cube "mover" {
        double3 xformOp:translate.timeSamples = { 1: (0, 5, 0), 10: (0, 9, 0) }
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }
    def "chair" (references = @chair.usda@) {
        over "seat" {
            double size = 1.5
        }
    }
    def "stool" (references = @chair.usda@
        instanceable = true) { }
    def "bench" (payload = @chair.usda@) { }
    def PointInstancer "crowd" {
        rel prototypes = [</world/crowd/person>]
        int[] protoIndices = [0, 0, 0]
        point3f[] positions = [(0, 0, 0), (1, 0, 0), (2, 0, 0)]
        int64[] invisibleIds = [1]
        def Sphere "person" { }
    }
}
def Scope "looks" {
    def Material "clay" {
        token outputs:surface.connect = </looks/clay/surface.outputs:surface>
        def Shader "surface" {
            uniform token info:id = "UsdPreviewSurface"
            float inputs:roughness = 0.9
            color3f inputs:diffuseColor.connect = </looks/clay/map.outputs:rgb>
            token outputs:surface
        }
        def Shader "map" {
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @gone.png@
            float3 outputs:rgb
        }
    }
}
def Xform "rig" {
    float3 xformOp:rotateXYZ = (10, 50, 30)
    float3 xformOp:scale = (1, 2, 3)
    uniform token[] xformOpOrder = ["xformOp:rotateXYZ", "xformOp:scale"]
    def RectLight "Key_Light1" {
        float inputs:intensity = 5
    }
    def SphereLight "flicker" {
        float inputs:exposure.timeSamples = { 1: 0, 10: 2 }
    }
    def DistantLight "daylight" { }
}
"""


def write_shot(folder, up="Y"):
    (folder / "chair.usda").write_text(ASSET)
    (folder / "shot.usda").write_text(SHOT.replace('upAxis = "Y"', f'upAxis = "{up}"'))
    return folder / "shot.usda"


class Shot:
    """With nobody to approve, so whatever is applied needed no approval."""

    def __init__(self, file=None, project=None, **options):
        self.host = StandaloneHost(file, project)
        self.session = Session.over(self.host, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.close()

    def call(self, tool, /, **arguments):
        return self.session.call(tool if tool.startswith("synapse") else f"houdini_{tool}", **arguments)

    def do(self, tool, /, **arguments):
        receipt = self.call(tool, **arguments)
        assert receipt.succeeded, receipt.text
        return receipt

    def refused(self, code, tool, /, **arguments):
        receipt = self.call(tool, **arguments)
        assert (receipt.outcome, receipt.error and receipt.error.code) == ("refused", code), receipt.text
        return receipt.text

    def batch(self, *steps):
        named = [
            {"tool": tool if tool.startswith("synapse") else f"houdini_{tool}", "arguments": arguments}
            for tool, arguments in steps
        ]
        return self.call("synapse_batch", steps=named)

    def get(self, prim, attribute, **options):
        return self.do("get_usd_attribute", prim=prim, attribute=attribute, **options).data["value"]

    def prim(self, prim, **options):
        return self.do("inspect_prim", prim=prim, **options).data

    def material_of(self, prim):
        return self.do("read_material", prim=prim).data["material"]

    def light(self, path, **options):
        return next(each for each in self.do("list_lights", **options).data["lights"] if each["path"] == path)

    def node_count(self):
        return self.do("scene_info").data["node_count"]
