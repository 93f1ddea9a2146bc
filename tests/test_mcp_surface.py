import asyncio

import mcp_types as types
import orjson
import pytest
from mcp import Client
from shelf_host import open_shelf

from synapse import HumanGate
from synapse.core.gates import GateDecision
from synapse.core.registry import Registry
from synapse.mcp_server.link import SessionLink
from synapse.mcp_server.server import build_server

pytestmark = pytest.mark.parametrize("era", [{}, {"mode": "legacy"}], ids=["stateless", "handshake"])


@pytest.fixture
def served(tmp_path):
    shelf, session = open_shelf(tmp_path)
    with session:
        yield shelf, session, build_server(SessionLink(session=session))


def person(action, **content):
    async def answer(context, params):
        answer.shown.append(params.message)
        return types.ElicitResult(action=action, content=content if action == "accept" else None)

    answer.shown = []
    return answer


def outcome(result):
    return result.meta["synapse/receipt"]["outcome"]


async def test_the_default_list_is_small_annotated_and_needs_no_scene(era):
    async with Client(build_server(SessionLink()), **era) as client:
        tools = (await client.list_tools()).tools
        assert (await client.call_tool("houdini_scene_info", {})).is_error
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(tools) <= 16 and len(orjson.dumps(listed)) <= 12_000
    hints = {tool.name: tool.annotations for tool in tools}
    assert hints["synapse_read"].read_only_hint and hints["houdini_delete_node"].destructive_hint
    async with Client(build_server(SessionLink(), all_tools=True), **era) as client:
        everything = (await client.list_tools()).tools
    assert [tool.name for tool in everything] == Registry().names()
    assert all(tool.description and "$ref" not in str(tool.input_schema) for tool in everything)


@pytest.mark.parametrize(
    ("action", "expected"), [("accept", "applied"), ("decline", "refused"), ("cancel", "needs_approval")]
)
async def test_the_person_is_asked_in_the_client(era, served, action, expected):
    shelf, _, server = served
    answer = person(action)
    async with Client(server, elicitation_callback=answer, **era) as client:
        assert outcome(await client.call_tool("discard", {"name": "vase"})) == expected
    assert len(answer.shown) == 1 and "Discard vase" in answer.shown[0]
    assert ("vase" not in shelf.things) == (action == "accept")


@pytest.mark.parametrize("ticked", [True, False])
async def test_code_needs_the_second_confirmation(era, served, ticked):
    shelf, _, server = served
    answer = person("accept", run_code=ticked)
    async with Client(server, elicitation_callback=answer, **era) as client:
        await client.call_tool("run_code", {"code": "print('hi')"})
    assert "print('hi')" in answer.shown[0] and ("ran" in shelf.things) == ticked


async def test_without_elicitation_the_same_call_goes_through_once_approved(era, served):
    async with Client(served[2], **era) as client:
        assert outcome(await client.call_tool("discard", {"name": "vase"})) == "needs_approval"
        assert outcome(await client.call_tool("discard", {"name": "vase", "approved": True})) == "refused"
        (proposal,) = HumanGate().get_pending()
        HumanGate().decide(proposal.proposal_id, GateDecision.APPROVED, "artist")
        assert outcome(await client.call_tool("discard", {"name": "vase"})) == "applied"


async def test_a_job_reports_progress_and_stops_when_the_client_cancels(era, served):
    _, session, server = served
    seen, under_way = [], asyncio.Event()

    async def progress(done, total, message):
        seen.append(done)
        under_way.set()

    async with Client(server, **era) as client:
        assert (
            outcome(await client.call_tool("count_to", {"steps": 25}, progress_callback=progress))
            == "applied"
        )
        assert seen and seen == sorted(seen)
        under_way.clear()
        call = asyncio.create_task(client.call_tool("count_to", {"steps": 3000}, progress_callback=progress))
        await under_way.wait()
        call.cancel()
        job = session.call("synapse_job").data["jobs"][-1]["job"]
        ended = await asyncio.to_thread(session.call, "synapse_job", job=job, wait=20)
    assert ended.error.code == "cancelled"
