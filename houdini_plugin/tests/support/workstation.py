"""A scratch machine: a home folder, Houdini installs that hold no Houdini, tiny pieces and a folder of wheels."""

import json
import os
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

from synapse.houdini import installer, package_file
from synapse.houdini.hook import platform_name
from synapse.houdini.libraries import Index
from synapse.houdini.machine import Machine
from synapse.houdini.pieces import Environment

PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"


def distribution_files(name, version, files, requires=(), points="", extras=(), tag="py3-none-any"):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Provides-Extra: {each}" for each in extras] + [f"Requires-Dist: {each}" for each in requires]
    files = {
        **files,
        f"{info}/METADATA": "\n".join(lines) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": points,
    }
    return {**files, f"{info}/RECORD": "".join(f"{each},,\n" for each in [*files, f"{info}/RECORD"])}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


class Workstation:
    def __init__(self, folder, platform=None):
        self.folder = Path(folder).resolve()
        self.home, self.site = self.folder / "Zoë Ray", self.folder / "site"
        self.wheels, self.applications = self.folder / "wheels é", self.folder / "applications"
        for each in (self.home, self.site, self.wheels, self.applications):
            each.mkdir(parents=True, exist_ok=True)
        self.variables = {}
        self.machine = Machine(platform or platform_name(), self.home, self.variables, self.applications)
        self.said = []

    def houdini(self, build="21.0.631", python="3.11", folder=None):
        hfs = self.applications / (folder or f"hfs{build}")
        write_files(hfs, {f"houdini/python{python}libs/hou.py": "", "bin/README": ""})
        return hfs

    def piece(self, name, files=None, version="1!0.1.0", **rest):
        files = files or {f"{name.replace('-', '/')}/__init__.py": "OURS = True\n"}
        write_files(self.site, distribution_files(name, version, files, **rest))

    def library(self, name, version="1.0", installed=False, tag="py3-none-any", **rest):
        module = {f"{name.replace('-', '_')}.py": f"FROM = '{version} {tag}'\n"}
        files = distribution_files(name, version, module, tag=tag, **rest)
        with zipfile.ZipFile(self.wheels / f"{name.replace('-', '_')}-{version}-{tag}.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        if installed:
            write_files(self.site, files)

    @property
    def environment(self):
        return Environment(metadata.distributions(path=[str(self.site)]))

    def install(self, environment=None, **choices):
        choices = installer.Choices(**{"index": Index(self.wheels), "model": False, **choices})
        return installer.install(self.machine, environment or self.environment, choices, self.said.append)

    def uninstall(self, **choices):
        return installer.uninstall(self.machine, say=self.said.append, **choices)

    @property
    def package_files(self):
        return sorted(self.home.rglob(package_file.NAME))

    @property
    def build(self):
        (folder,) = {json.loads(file.read_bytes())["hpath"] for file in self.package_files}
        return Path(folder)

    def libraries(self, python="3.11"):
        return self.build / "lib" / f"{self.machine.platform}-{python}"

    def contents(self):
        folders = (self.home, Path(os.environ["SYNAPSE_HOME"]))
        return {file: file.is_file() and file.read_bytes() for each in folders for file in each.rglob("*")}

    def launch(self, scripts=("pythonrc", "uiready"), then="", before="", **variables):
        """A bare Python that runs the start-up scripts as Houdini does: as text, without `__file__`."""
        code = f"""
import sys, threading
{before}
folder = sys.argv[1]
sys.path.append(folder)
for name in {scripts!r}:
    exec(open(f"{{folder}}/{{name}}.py").read(), {{}})
for thread in threading.enumerate():
    if thread.name == "synapse-startup":
        thread.join()
print("Houdini is up", flush=True)
{then}
"""
        return subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", code, str(self.build / f"python{PYTHON}libs")],
            env={**os.environ, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
