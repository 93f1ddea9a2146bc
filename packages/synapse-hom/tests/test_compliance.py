import houdini_standin
import pytest

from synapse.scene.compliance import CASES, Unsupported, run_case

MODES = [{"ui": ui, "undo": undo} for ui in (True, False) for undo in (True, False)]


def name(mode):
    return f"{'ui' if mode['ui'] else 'hython'}-undo-{'on' if mode['undo'] else 'off'}"


@pytest.mark.parametrize("mode", MODES, ids=name)
@pytest.mark.parametrize("case", CASES)
def test_the_houdini_host_keeps_the_promise(case, mode, hou, host):
    from synapse.hom.selftest import HoudiniArtist

    turn = houdini_standin.tick if mode["ui"] else host.main.drain
    try:
        houdini_standin.meanwhile(lambda: run_case(case, host, HoudiniArtist(host)), every=0.0005, turn=turn)
    except Unsupported as reason:
        assert "hython" in str(reason)  # These cases run in test_rendering.py, which has one.
    assert not hou.node("/obj").children()


def test_the_selftest_passes_on_the_main_thread_and_leaves_the_scene_alone(hou, geo):
    from synapse.hom import selftest

    results = selftest.run()

    assert len(results) == len(selftest.CASES) > len(CASES)
    assert [each for each in results if each.status == "fail"] == []
    assert hou.node("/obj").children() == (geo,)
    assert not any(node._callbacks for node in geo._family())
