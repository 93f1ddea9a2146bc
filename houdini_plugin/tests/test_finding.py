from dataclasses import replace

import pytest
from workstation import Workstation, write_files

from synapse.core.errors import SynapseError
from synapse.houdini.clients import find_clients
from synapse.houdini.machine import find_houdinis


def preferences(station, *named):
    return {
        houdini.version: {each.relative_to(station.home).as_posix() for each in houdini.preferences}
        for houdini in find_houdinis(station.machine, named)
    }


def make(station, *folders):
    for folder in folders:
        (station.home / folder).mkdir(parents=True)


@pytest.mark.parametrize(
    ("platform", "folder", "expected"),
    [
        ("linux-x86_64", "hfs21.0.631", "houdini21.0"),
        ("windows-x86_64", "Houdini 21.0.631", "Documents/houdini21.0"),
        (
            "macos-arm64",
            "Houdini21.0.631/Frameworks/Houdini.framework/Versions/Current/Resources",
            "Library/Preferences/houdini/21.0",
        ),
    ],
)
def test_a_houdini_that_never_ran_gets_its_systems_preference_folder(tmp_path, platform, folder, expected):
    station = Workstation(tmp_path, platform)
    station.houdini(folder=folder)
    assert preferences(station) == {"21.0": {expected}}


def test_windows_gets_every_folder_that_a_shell_or_the_desktop_may_read(tmp_path):
    station = Workstation(tmp_path, "windows-x86_64")
    folders = {"OneDrive/Documents", "OneDrive - Studio/Documents", "Dokumente", "Documents", "shell", "."}
    make(station, *(f"{each}/houdini20.5" for each in folders), "Documents/houdini20.5_backup")
    station.variables["HOME"] = str(station.home / "shell")
    station.machine = replace(station.machine, documents=station.home / "Dokumente")
    assert preferences(station) == {"20.5": {f"{each}/houdini20.5".removeprefix("./") for each in folders}}


@pytest.mark.parametrize("value", ["prefs/h__HVER__/me", "prefs/h21.0/me"])
def test_the_preference_variable_is_followed_with_its_version_placeholder(tmp_path, value):
    station = Workstation(tmp_path, "linux-x86_64")
    make(station, "prefs/h21.0/me", "prefs/h22.0/me", "houdini22.0")
    station.variables["HOUDINI_USER_PREF_DIR"] = str(station.home / value)
    assert preferences(station) == {"21.0": {"prefs/h21.0/me"}, "22.0": {"prefs/h22.0/me", "houdini22.0"}}


def test_the_python_comes_from_the_build_and_otherwise_from_the_release(tmp_path):
    station = Workstation(tmp_path, "linux-x86_64")
    station.houdini("20.5.278", "3.10")
    station.houdini("22.0.368", "3.13")
    station.houdini("22.0.400", "3.11")
    make(station, "houdini19.5", "houdini21.0", "houdini22.5")
    found = {each.version: each.obstacle or each.pythons for each in find_houdinis(station.machine)}
    assert "20.5 or later" in found.pop("19.5") and "Python 3.10" in found.pop("20.5")
    assert found == {"21.0": ["3.11"], "22.0": ["3.11", "3.13"], "22.5": ["3.13"]}


def test_a_houdini_elsewhere_is_found_by_hfs_or_named(tmp_path):
    station = Workstation(tmp_path, "linux-x86_64")
    hfs = station.houdini(folder="studio/current")
    write_files(hfs, {"toolkit/include/SYS/SYS_Version.h": '#define SYS_VERSION_FULL "21.0.671"\n'})
    assert preferences(station) == {}
    assert preferences(station, str(hfs / "bin"), "22") == {"21.0": {"houdini21.0"}, "22.0": {"houdini22.0"}}
    station.variables["HFS"] = str(hfs)
    assert list(preferences(station)) == ["21.0"]
    with pytest.raises(SynapseError, match="no Houdini in"):
        preferences(station, str(tmp_path))


def test_claude_from_the_windows_store_is_found_beside_the_usual_one(tmp_path):
    station = Workstation(tmp_path, "windows-x86_64")
    assert find_clients(station.machine) == []
    make(station, "AppData/Local/Packages/Claude_pzs8sxrjxfjjc", "AppData/Roaming/Claude", ".claude")
    assert [each.file.relative_to(station.home).as_posix() for each in find_clients(station.machine)] == [
        "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
        "AppData/Roaming/Claude/claude_desktop_config.json",
        ".claude.json",
    ]
