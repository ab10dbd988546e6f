"""The ZIP, the wheel and an install from git each run the main job, away from this checkout."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from qgis.core import Qgis

from support.maps import filled_share, maps_of

ROOT = Path(__file__).parents[1]
OFFLINE = r"""
[app]
plugin_installer\checkOnStart=false
news-feed\items\httpsfeedqgisorg\disabled=true
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
[fonts]
downloadMissingFonts=false
[plugins]
automatically-check-for-updates=false
"""
WITHOUT_QGIS = """
import sys
sys.modules.update(dict.fromkeys(["qgis", "osgeo", "PyQt5"]))  # importing any of them now fails
from transit_privacy import core
stops = core.sample_city(0.1).stops.to_frame()
result = core.privatize_stop_counts(stops, "boardings", id_field="stop_id")
assert result.output.crs == stops.crs and result.output["noisy_count"].max() > 100
assert "Release statement" in result.statement.to_html()
assert all(getattr(core, name) for name in core.__all__)
print(core.__file__)
"""


def elsewhere(**more):
    """The environment, without what leads to this checkout."""
    linked = ("PYTHONPATH", "QGIS_PLUGINPATH", "QGIS_CUSTOM_CONFIG_PATH")
    return {name: value for name, value in os.environ.items() if name not in linked} | more


def sh(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    sh(ROOT / "scripts/package", folder)
    return folder


def source_files():
    files = [file for folder in ("core", "plugin", "resources") for file in (ROOT / folder).rglob("*.*")]
    return {f"transit_privacy/{file.relative_to(ROOT).as_posix()}" for file in files if file.suffix != ".pyc"}


def test_the_zip_follows_the_plugin_repositorys_rules(dist):
    assert (dist / "transit_privacy.zip").stat().st_size < 25_000_000
    with zipfile.ZipFile(dist / "transit_privacy.zip") as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("transit_privacy/metadata.txt").decode())
    extras = ("__init__.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md")
    manual = [f"docs/{page.name}" for page in (ROOT / "docs").iterdir()]
    assert names == source_files() | {f"transit_privacy/{name}" for name in (*extras, *manual)}
    assert {f"transit_privacy/resources/leaflet/{name}" for name in ("leaflet.js", "LICENSE.txt")} <= names
    keys = ("name", "description", "version", "qgisMinimumVersion", "author", "email", "about", "tracker", "repository")
    assert all(metadata["general"][key] for key in keys)
    assert f"transit_privacy/{metadata['general']['icon']}" in names
    assert next(dist.glob("*.whl")).name.split("-")[1] == metadata["general"]["version"]


def test_the_zip_has_no_bandit_finding(dist, tmp_path):
    """The plugin repository blocks a version that has one."""
    shutil.unpack_archive(dist / "transit_privacy.zip", tmp_path)
    report = json.loads(
        sh(sys.executable, "-m", "bandit", "--quiet", "--format", "json", "--exit-zero", "-r", tmp_path)
    )
    assert report["metrics"]["_totals"]["loc"] > 0
    assert report["results"] + report["errors"] == []


def test_the_zip_runs_in_a_clean_profile(dist, tmp_path):
    with zipfile.ZipFile(dist / "transit_privacy.zip") as archive:
        archive.extractall(tmp_path / "profiles/default/python/plugins")
    (tmp_path / "stops.csv").write_text("lon,lat,riders\n4,45,500\n")
    options = {"env": elsewhere(QGIS_CUSTOM_CONFIG_PATH=str(tmp_path)), "cwd": tmp_path}
    sh("qgis_process", "plugins", "enable", "transit_privacy", **options)
    arguments = ("INPUT=stops.csv", "COUNT_FIELDS=riders", "OUTPUT=out.gpkg")
    assert "THRESHOLD:\t10" in sh(
        "qgis_process", "run", "transitprivacy:privatizestopcounts", "--", *arguments, **options
    )


def test_a_new_user_succeeds_in_the_desktop(dist, tmp_path):
    settings = tmp_path / "profiles/default/QGIS/QGIS3.ini"
    settings.parent.mkdir(parents=True)
    settings.write_text(OFFLINE)
    command = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", tmp_path, "--code", ROOT / "tests/desktop.py"]
    environment = elsewhere(PLUGIN_ZIP=str(dist / "transit_privacy.zip"))
    environment.setdefault("DISPLAY", "")  # QGIS asks for it even when it draws off screen
    if shutil.which("xvfb-run"):
        command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24", *command]
        environment["QT_QPA_PLATFORM"] = "xcb"
    elif Qgis.versionInt() < 34400:
        pytest.skip("the desktop of QGIS 3.40 crashes without a screen: install xvfb")
    subprocess.run(command, env=environment, cwd=tmp_path, timeout=1000, capture_output=True)
    assert (tmp_path / "outcome.txt").read_text(encoding="utf-8") == "done"
    pages = list(tmp_path.rglob("index.html"))
    shares = [filled_share(picture) for page in pages if "profiles" not in page.parts for picture in maps_of(page)]
    assert len(shares) >= 3 and min(shares) > 0.1


def test_the_wheel_lists_every_subpackage(dist):
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel:
        assert source_files() <= set(wheel.namelist())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_pip_installs_a_core_that_needs_no_qgis(dist, tmp_path, origin):
    if origin == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    package = next(dist.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    install = ("install", "--no-index", "--no-deps", "--no-build-isolation", "--target", tmp_path, package)
    sh(sys.executable, "-m", "pip", *install, env=elsewhere())
    assert sh(sys.executable, "-c", WITHOUT_QGIS, env=elsewhere(), cwd=tmp_path).startswith(str(tmp_path))


def test_imports_point_down_only():
    for file in (ROOT / "core").rglob("*.py"):
        assert not re.search(r"^\s*(from|import) (qgis|\.+plugin)", file.read_text(encoding="utf-8"), re.M), file
    for file in (ROOT / "plugin").rglob("*.py"):
        assert not re.search(r"^\s*(from|import) (PyQt|pyproj|geopandas)", file.read_text(encoding="utf-8"), re.M), file
