"""The oldest versions that Transit Privacy works with. Checking them imports none of the libraries."""

from __future__ import annotations

import re
import sys
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from .resources import tr

# An older one fails, or worse, gives wrong results: pandas 1.5 puts times in the wrong bands.
MINIMUM = {
    "Python": "3.10",
    "GDAL": "3.8",
    "numpy": "1.24",
    "pandas": "2.0",
    "scipy": "1.10",
    "shapely": "2.0",
    "pyproj": "3.4",
}
_MODULES = {"GDAL": "osgeo"}

_FLATPAK, _DEBIAN = Path("/.flatpak-info"), Path("/etc/debian_version")  # files that only those systems have


def what_is_lacking() -> str:
    """A message that names it and says how to get it. Empty if nothing is."""
    unmet = _unmet_requirements()
    if not unmet:
        return ""
    lines = [
        tr("{0} {1} or later (it has {2})").format(name, MINIMUM[name], version or tr("none"))
        for name, version in unmet.items()
    ]
    advice = tr("Use a current QGIS installer, or conda-forge's QGIS.")
    if not any(unmet.values()) and (command := _install_command([name.lower() for name in unmet])):
        advice = tr("Run this in a terminal, and start QGIS again: {}").format(command)
    return tr("Transit Privacy needs what this QGIS lacks: {0}. {1}").format("; ".join(lines), advice)


def _install_command(packages: list[str]) -> str | None:
    if _FLATPAK.exists():
        return f"flatpak run --devel --command=pip3 org.qgis.qgis install --user {' '.join(packages)}"
    if _DEBIAN.exists() and sys.base_prefix == "/usr":  # the system's Python, and not conda's
        return f"sudo apt install {' '.join(f'python3-{name}' for name in packages)}"
    return None


def _unmet_requirements() -> dict[str, str | None]:
    """The version of each that is too old, or None if it is missing."""
    unmet: dict[str, str | None] = {}
    for name, minimum in MINIMUM.items():
        module = _MODULES.get(name, name)
        if name != "Python" and find_spec(module) is None:
            unmet[name] = None
        elif (version := _version(name, module)) and [0] < _numbers(version) < _numbers(minimum):
            unmet[name] = version
    return unmet


def _version(name: str, module: str) -> str | None:
    """A module that is loaded knows best: some builds have no record of their packages, or have two."""
    if name == "Python":
        return ".".join(map(str, sys.version_info[:3]))
    return getattr(sys.modules.get(module), "__version__", None) or _recorded_version(name)


@cache
def _recorded_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _numbers(version: str) -> list[int]:
    """[0] for a build that does not know its version, and calls itself 0+unknown."""
    return [int(number) for number in re.findall(r"\d+", version.partition("+")[0])[:2]]
