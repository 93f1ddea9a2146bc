"""`synapse eval`."""

from __future__ import annotations

import argparse
import sys

from synapse.core.cli import NOT_OK, OK, Run


def evaluate(parser: argparse.ArgumentParser) -> Run:
    """Compare models on scene tasks, graded on the scene that they leave."""
    parser.add_argument("models", metavar="PROVIDER/MODEL", nargs="*", help="default: the chosen model")
    parser.add_argument("--task", metavar="NAME", action="append", help="only this task; may be repeated")
    parser.add_argument("--repeat", metavar="N", type=int, default=1, help="tries of each task")
    parser.add_argument("--list", action="store_true", help="list the tasks")
    parser.add_argument("--json", action="store_true", help="print each try as a line of JSON")

    def run(options: argparse.Namespace) -> int:
        import orjson

        from synapse.agent.evaluation.running import attempt, choose_tasks, summary
        from synapse.agent.models import Models
        from synapse.core.proposals import visible

        if options.repeat < 1:
            parser.error("--repeat takes a number above 0")
        tasks = choose_tasks(options.task)
        if options.list:
            print("\n".join(f"{task.name:<20} {task.request}" for task in tasks))
            return OK
        names = []
        for name in options.models or [None]:  # All are opened first, so that a slip costs no tokens.
            with Models().open(name) as model:
                names.append(f"{model.provider.name}/{model.name}")
        summaries, passed = [], True
        for name in names:
            results = []
            for task in (task for task in tasks for _ in range(options.repeat)):
                results.append(result := attempt(task, name))
                print(orjson.dumps(result).decode() if options.json else visible(str(result)), flush=True)
                if result.verdict == "error" and all(each.verdict == "error" for each in results[-3:]):
                    break  # The model cannot be reached at all, or no longer.
            summaries.append(summary(name, results, len(tasks) * options.repeat))
            passed &= all(each.verdict == "pass" for each in results)
        print("\n".join(summaries), file=sys.stderr if options.json else sys.stdout)
        return OK if passed else NOT_OK

    return run
