"""Run by an environment's own Python: proves that it holds exactly these pieces, and that they are ours.

Other people's packages on PyPI share some of our names, so every file is compared with the checkout's.

    python -I check_install.py PIECE_FOLDER...
"""

import subprocess
import sys
import sysconfig
import tomllib
from importlib import import_module, metadata
from pathlib import Path


def check_piece(folder: Path) -> str:
    config = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))
    name: str = config["project"]["name"]
    installed = metadata.distribution(name)
    if installed.version != config["project"]["version"]:
        sys.exit(f"{name} {installed.version} is not ours")
    source = folder / config["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"][0]
    for file in [*source.rglob("*.py"), *source.rglob("py.typed")]:
        copy = Path(str(installed.locate_file(file.relative_to(source.parent))))
        if not copy.is_file() or copy.read_text("utf-8") != file.read_text("utf-8"):
            sys.exit(f"{name} did not install our {file.relative_to(folder)}")
    for package in source.glob("*/__init__.py"):
        module = import_module(f"synapse.{package.parent.name}")
        if not Path(str(module.__file__)).resolve().is_relative_to(Path(sys.prefix).resolve()):
            sys.exit(f"{module.__name__} was imported from outside the environment")
    return name


def main() -> None:
    ours = {check_piece(Path(folder)) for folder in sys.argv[1:]}
    found = {dist.name.replace("_", "-"): dist for dist in metadata.distributions()}
    if "synapse-suite" in found and found["synapse-suite"].version.startswith("1!"):
        ours.add("synapse-suite")
    if strangers := {name for name in found if name.startswith("synapse")} - ours:
        sys.exit(f"Not expected here: {', '.join(sorted(strangers))}")
    if "synapse-core" in ours:
        command = Path(sysconfig.get_path("scripts")) / "synapse"
        subprocess.run([command, "--help"], check=True, stdout=subprocess.DEVNULL)
    print(f"Installed, imported and ours: {', '.join(sorted(ours))}")


if __name__ == "__main__":
    main()
