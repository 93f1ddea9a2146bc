import json

import pytest
from model_server import Fails, Says, calls

from synapse.agent.evaluation.running import choose_tasks, perform, staged
from synapse.core.cli import main

TASKS = choose_tasks()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_task_fails_untouched_and_passes_solved(task):
    with staged(task) as (session, since):
        assert any(check.fault(session) for check in task.checks)
        since = session.call("synapse_changes").data["revision"]
        perform(session, task.solution)
        assert task.faults(session, since) == []


def test_the_scene_is_graded_and_not_the_reply(server, capsys, synapse_home):
    lens = calls("houdini_set_parm", node="/obj/shotcam", parm="tz", value=85)
    stray = calls("houdini_set_parm", node="/obj/shotcam", parm="tx", value=1)
    server.will(Says("I set it to 85."), lens, Says("I could not."), lens, stray, Says("Done."))
    assert main(["eval", "--task", "set_value", "--repeat", "3", "--json"]) == 1
    out, err = capsys.readouterr()
    rows = list(map(json.loads, out.splitlines()))
    assert [(row["verdict"], row["rounds"]) for row in rows] == [("fail", 0), ("pass", 1), ("fail", 2)]
    assert "1 of 3 passed" in err and len(TASKS) >= 20
    assert [each.name for each in synapse_home.iterdir()] == ["models.json"]


def test_a_model_that_cannot_be_reached_gets_no_score(server, capsys):
    server.will(Fails(401))
    assert main(["eval"]) == 1
    assert "no score" in capsys.readouterr().out and len(server.requests) == 1
