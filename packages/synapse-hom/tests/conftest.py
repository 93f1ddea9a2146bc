import houdini_standin
import pytest

from synapse.core.session import Session


@pytest.fixture
def mode():
    return {"ui": True, "undo": True}


@pytest.fixture
def hou(mode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with houdini_standin.running(**mode) as module:
        yield module


@pytest.fixture
def host(hou):
    from synapse.hom.host import HoudiniHost

    return HoudiniHost()


@pytest.fixture
def asked():
    """The proposals that the person was shown. They say yes to all."""
    return []


@pytest.fixture
def session(host, asked):
    with Session.over(host, approver=lambda proposal: asked.append(proposal) or True) as opened:
        yield opened


@pytest.fixture
def geo(hou):
    """The artist's own work: /obj/geo1 with shape -> move."""
    network = hou.node("/obj").createNode("geo")
    shape = network.createNode("box", "shape")
    network.createNode("xform", "move").setInput(0, shape)
    return network
