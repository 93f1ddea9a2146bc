import pytest

from synapse.scene.compliance import CASES, run_case, run_suite
from synapse.scene.edits import SetParm
from synapse.standalone.host import StandaloneHost


@pytest.mark.parametrize("case", CASES)
def test_the_standalone_host_keeps_the_promise(case):
    host = StandaloneHost()
    run_case(case, host)
    assert not host.children("/obj")
    host.close()


def test_the_suite_fails_a_host_that_drops_writes():
    class Forgetful(StandaloneHost):
        def perform(self, edit):
            if not isinstance(edit, SetParm):
                super().perform(edit)

    failed = {result.case for result in run_suite(Forgetful()) if result.status == "fail"}
    assert {"text_stays_text", "ramps_are_set_whole"} <= failed
