"""Every wheel that a machine without internet needs, for the `synapse` command and for Houdini."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from synapse.core.errors import SynapseError
from synapse.houdini import hook
from synapse.houdini.builds import draft_of
from synapse.houdini.libraries import Index, Target, installed_extras
from synapse.houdini.pieces import Environment

_README = """Synapse for {targets}.
In this folder, with one of those Pythons (on Windows, ENV/bin is ENV\\Scripts):

    python -m venv ENV
    ENV/bin/python -m pip install --no-index --find-links wheels -r requirements.txt
    ENV/bin/synapse install --from .

ENV is a new folder that stays: Claude runs Synapse from it.
"""


def make_bundle(
    folder: Path, environment: Environment, targets: Sequence[Target], say: Callable[[str], None] = print
) -> None:
    if folder.exists():
        if not folder.is_dir() or any(folder.iterdir()):
            raise SynapseError(f"{folder} already exists.", hint="Name a new folder for the bundle.")
        folder.rmdir()
    index = Index()
    with draft_of(folder) as draft:
        wheels = draft / "wheels"
        wheels.mkdir()
        # By file, so that our names are not looked up even if --no-index is forgotten.
        lines = []
        for piece in environment.pieces:
            extras = ",".join(installed_extras(environment, piece, in_houdini=False))
            lines.append(f"./wheels/{piece.write_wheel(wheels).name}" + (f"[{extras}]" if extras else ""))

        def download(target: Target) -> list[Path]:
            own = hook.library_folder(draft, target.platform, target.python)
            own.mkdir(parents=True)
            index.download(index.resolve(environment, target, in_houdini=False), target, own)
            return list(own.iterdir())

        say(f"Downloading the libraries for {', '.join(map(str, targets))}...")
        with ThreadPoolExecutor(4) as pool:
            for wheel in chain.from_iterable(pool.map(download, targets)):
                wheel.replace(wheels / wheel.name)
        shutil.rmtree(draft / "lib")
        (draft / "requirements.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        (draft / "README.txt").write_text(_README.format(targets=", ".join(map(str, targets))), "utf-8")
    say(f"The bundle is in {folder}. Its README.txt has the three commands to run on the other side.")


def open_bundle(folder: Path) -> Index:
    wheels = folder / "wheels" if (folder / "wheels").is_dir() else folder
    if not any(wheels.glob("*.whl")):
        raise SynapseError(f"There are no wheels in {folder}.", hint="Make it with synapse install --bundle.")
    return Index(wheels)
