"""Checks and runs a caller's Python: names first, then with its output captured and a limit on its time."""

from __future__ import annotations

import ast
import contextlib
import ctypes
import io
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, TextIO

from synapse.core.errors import Refusal, Refusals, did_you_mean

FILE = "<synapse>"
MOST_OUTPUT = 100_000
_OPEN_ENDED = {"session"}
"""Holds whatever the scene, or the code itself, puts there."""


class OutOfTime(BaseException):
    """Not an `Exception`, so that the code's own handlers let it through."""


def parsed(code: str) -> ast.Module:
    try:
        tree = ast.parse(code, FILE)
        compile(tree, FILE, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Refusal(f"Line {error.lineno}: {error.msg}.", hint="Nothing ran.", code="bad_code") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"This is not Python: {error}.", hint="Nothing ran.", code="bad_code") from None
    return tree


def check_names(tree: ast.Module, hou: ModuleType) -> None:
    """Models invent `hou` functions, and would find out halfway through changing the scene."""
    nodes = list(ast.walk(tree))
    roots = {"hou"} | {
        alias.asname
        for node in nodes
        if isinstance(node, ast.Import)
        for alias in node.names
        if alias.name == "hou" and alias.asname
    }
    # Code that asks whether a name exists, or sets it, knows what it is doing.
    excused = {
        node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    }
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "hasattr":
            excused |= {str(each.value) for each in node.args if isinstance(each, ast.Constant)}
        elif isinstance(node, ast.Attribute) and node.attr == "isUIAvailable":
            excused |= {"ui", "qt"}
    problems: dict[str, Refusal] = {}
    for line, names in sorted(_chains(nodes, roots)):
        owner: object = hou
        for depth, name in enumerate(names):
            if name in excused or name in _OPEN_ENDED:
                break
            if not hasattr(owner, name):
                spelt = ".".join(["hou", *names[: depth + 1]])
                hint = did_you_mean(name, [each for each in dir(owner) if not each.startswith("_")])
                message = f"Line {line}: this Houdini has no {spelt}."
                problems.setdefault(spelt, Refusal(message, hint=hint, code="unknown_name"))
                break
            owner = getattr(owner, name)
    if problems:
        raise Refusals(list(problems.values()))


def _chains(nodes: list[ast.AST], roots: set[str]) -> Iterator[tuple[int, list[str]]]:
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "hou":
            yield from ((node.lineno, [alias.name]) for alias in node.names if alias.name != "*")
        elif isinstance(node, ast.Attribute):
            names: list[str] = []
            at: ast.expr = node
            while isinstance(at, ast.Attribute):
                names.insert(0, at.attr)
                at = at.value
            if isinstance(at, ast.Name) and at.id in roots:
                yield node.lineno, names


def evaluated(tree: ast.Module, hou: ModuleType) -> str | None:
    names: dict[str, Any] = {"__name__": "__main__", "hou": hou}
    last = tree.body[-1] if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    body = ast.Module(tree.body[:-1] if last else tree.body, [])
    exec(compile(body, FILE, "exec", dont_inherit=True), names)
    value = None
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), FILE, "eval", dont_inherit=True), names)
    value = names.get("result") if value is None else value
    return None if value is None else value if isinstance(value, str) else repr(value)


def line_of(error: BaseException) -> int | None:
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == FILE
    ]
    return lines[-1] if lines else None


def within(seconds: float, work: Callable[[], str | None]) -> str | None:
    """Raises `OutOfTime` inside `work`. A single call into Houdini cannot be cut short, and ends first."""
    thread, done, lock = ctypes.c_ulong(threading.get_ident()), threading.Event(), threading.Lock()
    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
    running = True

    def watch() -> None:
        pause = seconds
        while not done.wait(pause):
            pause = 0.25  # Again and again, since a bare `except` swallows it.
            with lock:
                if running:
                    interrupt(thread, ctypes.py_object(OutOfTime))

    threading.Thread(target=watch, name="synapse time limit", daemon=True).start()
    try:
        return work()
    finally:
        running = False
        try:
            with lock:  # One that is on its way arrives here, and not in the middle of the rollback.
                done.set()
        finally:
            done.set()


class Capture(io.TextIOBase):
    """Takes this thread's output. What other threads print is not the code's, and goes where it went."""

    def __init__(self) -> None:
        self.text = io.StringIO()
        self._thread = threading.get_ident()
        self._elsewhere: TextIO | None = sys.stdout

    def write(self, text: str) -> int:
        if threading.get_ident() != self._thread:
            return self._elsewhere.write(text) if self._elsewhere else len(text)
        self.text.write(text[: max(0, MOST_OUTPUT - self.text.tell())])
        return len(text)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        stream: Any = self
        with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
            yield
