"""What a released Synapse stored must open in every later one. Never rewrite these samples; add new ones."""

import shutil
from pathlib import Path

from synapse import Session, SynapseMemory
from synapse.core.audit import AuditLog


def test_a_version_1_project_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / "version_1.zip", tmp_path)
    project = tmp_path / "shot"
    entries = AuditLog(project / ".synapse" / "audit").get_entries(limit=100)
    assert sum(entry.data.get("stage") == "applied" for entry in entries) == 7
    with SynapseMemory(project) as memory:
        assert "Approved in dailies" in memory.search("sun")[0].memory.content
    with Session.open(project / "shot.hip") as session:
        sun = session.call("synapse_inspect_node", node="/stage/sun").data
        assert (sun["inputs"], sun["comment"]) == (["mover"], "clé")
        assert session.call("houdini_get_parm", node="/stage/sun", parm="tx").data["value"] == 4
        assert session.call("houdini_get_parm", node="/stage/mover", parm="lift").data["value"] == 2
        assert "+ /stage/old restored" in session.call("synapse_revert", receipt="last").text
