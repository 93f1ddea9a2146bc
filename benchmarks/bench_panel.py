"""Stalls of the panel's event loop during a streaming turn. See docs/performance/panel.md."""

import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "packages/synapse-hip/tests/support"))
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from hip_builder import large_scene  # noqa: E402
from PySide6 import QtCore, QtWidgets  # noqa: E402

from synapse import Session  # noqa: E402
from synapse.core.tiers import Reply  # noqa: E402
from synapse.panel import SynapsePanel  # noqa: E402
from synapse.panel.command import favour_the_window  # noqa: E402
from synapse.panel.transcript import Entry  # noqa: E402

UNTUNED = "--untuned" in sys.argv
NODES, MESSAGES = map(int, list(filter(str.isdigit, sys.argv[1:])) or (25_850, 5000))
TURNS = 5
PARAGRAPH = (
    "The **key** at /stage/key is half a stop under, so the `rim` reads too strongly against it.\n\n"
    "- Raise its exposure\n- Cool the fill\n\n```vex\n@Cd *= chf('gain');\n```\n\n"
)


class Model:
    """Streams 12,000 characters at about 500 pieces a second, between reads of the whole scene and edits."""

    name, order, edits = "model", 1, 0

    def answer(self, request):
        for _ in range(4):
            text = PARAGRAPH * 18
            for at in range(0, len(text), 8):
                request.on_text(text[at : at + 8])
                time.sleep(0.002)
            self.edits += 1
            for tool, arguments in (
                ("synapse_inspect_scene", {}),
                ("synapse_find", {"name": f"*{self.edits}*"}),
                ("houdini_create_node", {"parent": "/obj", "type": "null"}),
            ):
                receipt = request.call(tool, arguments)
                assert receipt.succeeded, receipt.text
        return Reply(self.name, "It is scripted.", "ok", "")


def stalls(start, ended):
    """The gaps between the ticks of a 1 ms timer, in ms: by the clock, and less time spent waiting for a core."""
    ticks, loop, timer = [], QtCore.QEventLoop(), QtCore.QTimer()

    def tick():
        ticks.append((time.perf_counter(), queued()))
        if len(ticks) == 2:
            start()
        elif len(ticks) > 2 and ended():
            loop.quit()

    timer.setTimerType(QtCore.Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(1)
    loop.exec()
    timer.stop()
    gaps = [(after[0] - before[0], after[1] - before[1]) for before, after in pairwise(ticks)]
    return sorted(1000 * gap for gap, _ in gaps), max(1000 * (gap - waited) for gap, waited in gaps)


def queued():
    """Seconds for which this thread was ready to run while other work had the cores. Linux only."""
    return int(os.pread(SCHEDULER, 100, 0).split()[1]) / 1e9 if SCHEDULER else 0.0


SCHEDULER = (
    os.open("/proc/thread-self/schedstat", os.O_RDONLY) if Path("/proc/thread-self/schedstat").exists() else 0
)


def report(what, measured):
    gaps, own = measured
    print(
        f"{what:<18} longest {gaps[-1]:6.1f} ms, less waits for a core {own:6.1f} ms, "
        f"99th percentile {gaps[len(gaps) * 99 // 100]:5.1f} ms, {sum(gaps) / 1000:.1f} s"
    )


def history():
    kinds = [
        ("asked", "why is it dark?"),
        ("markdown", PARAGRAPH),
        ("card", "/stage/key tx: 0 -> 1", "Set tx"),
    ]
    return [Entry(*kinds[number % 3]) for number in range(MESSAGES)]


def main():
    application = QtWidgets.QApplication([])
    application.setStyle("Fusion")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SYNAPSE_HOME"] = str(Path(folder, "home"))
        with Session.open(large_scene(NODES).save(Path(folder, "large.hip"))) as session:
            if not UNTUNED:
                session.call("houdini_scene_info")
            began = time.perf_counter()
            panel = SynapsePanel(session, tiers=[Model()])
            panel.show()
            application.processEvents()
            print(
                f"{NODES} nodes, {MESSAGES} messages. The panel opens in {time.perf_counter() - began:.2f} s."
            )
            if not UNTUNED:
                favour_the_window()
            chat, entries = panel.chat, history()
            stalls(lambda: None, lambda: panel.desk.status.title and panel.models.about.text())
            shown = chat.transcript.widgets
            report(
                "Show the history", stalls(lambda: chat.transcript.replace(entries), lambda: len(shown) >= 40)
            )
            for turn in range(TURNS):
                measured = stalls(lambda: chat.ask("could you perhaps improve things"), lambda: not chat.busy)
                report(f"Streaming turn {turn + 1}", measured)
            assert sum(each.revert is not None for each in chat.transcript.entries) == 4 * TURNS
            idle, cpu = QtCore.QEventLoop(), time.process_time()
            QtCore.QTimer.singleShot(5000, idle.quit)
            idle.exec()
            print(f"Idle, it uses {(time.process_time() - cpu) / 5:.1%} of a core.")
            panel.close()
            panel.desk.workers.join(5)


if __name__ == "__main__":
    main()
