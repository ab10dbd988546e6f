import ast
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from qgis.core import QgsProcessingException, QgsProject
from qgis.PyQt import sip

from support.qgis import reopen, run
from transit_privacy.plugin import versions

ROOT = Path(__file__).parents[2]
LOAD = """
import sys
from qgis.core import QgsApplication
application = QgsApplication([], False)
by_qgis = set(sys.modules)
import transit_privacy
plugin = transit_privacy.classFactory(None)
for _ in range(2):
    plugin.initGui()
    print(application.processingRegistry().algorithmById("transitprivacy:manageledger").canExecute()[0])
    plugin.unload()
    print(len(application.processingRegistry().algorithms()))
print(sorted({"numpy", "pandas", "shapely", "pyproj", "scipy"} & set(sys.modules) - by_qgis))
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("transit_privacy")), sep="\\n")
"""


def test_loading_is_light_symmetric_and_fit_for_an_old_python():
    lines = subprocess.run([sys.executable, "-c", LOAD], capture_output=True, text=True).stdout.splitlines()
    assert lines[:5] == ["True", "0", "True", "0", "[]"]
    for file in lines[5:]:
        ast.parse(Path(file).read_text(encoding="utf-8"), feature_version=(3, 9))


def test_a_missing_library_is_named(provider, monkeypatch):
    monkeypatch.setattr(versions, "find_spec", lambda name: None if name == "pandas" else name)
    usable, reason = provider.algorithm("createsampledata").canExecute()
    assert not usable
    assert "lacks: pandas 2.0 or later (it has none)." in reason
    with pytest.raises(QgsProcessingException, match="pandas"):
        run("createsampledata")


@pytest.mark.parametrize(("module", "old", "oldest"), [("pandas", "1.5.3", "2.0.0rc1"), ("osgeo", "3.6.2", "3.10.0")])
def test_a_library_that_is_too_old_is_named(provider, monkeypatch, module, old, oldest):
    monkeypatch.setattr(f"{module}.__version__", oldest)
    assert provider.algorithm("createsampledata").canExecute()[0]
    monkeypatch.setattr(f"{module}.__version__", old)
    with pytest.raises(QgsProcessingException, match=f"it has {old}"):
        run("createsampledata")


def test_a_library_that_does_not_know_its_version_is_taken(provider, monkeypatch):
    for version in ("0+unknown", "0+untagged.1.g1234abc"):
        monkeypatch.setattr("shapely.__version__", version)
        assert provider.algorithm("createsampledata").canExecute() == (True, "")


@pytest.mark.parametrize(
    ("marks", "prefix", "pandas", "advice"),
    [
        ("_DEBIAN", "/usr", None, ": sudo apt install python3-pandas python3-shapely"),
        ("_FLATPAK", "/usr", None, ": flatpak run --devel --command=pip3 org.qgis.qgis install --user pandas shapely"),
        ("_DEBIAN", "/opt/conda", None, "conda-forge's QGIS."),
        ("_DEBIAN", "/usr", "1.5.3", "conda-forge's QGIS."),
        ("", "/usr", None, "conda-forge's QGIS."),
    ],
)
def test_the_packages_to_install_are_named(provider, monkeypatch, tmp_path, marks, prefix, pandas, advice):
    missing = {"shapely"} if pandas else {"shapely", "pandas"}
    monkeypatch.setattr(versions, "find_spec", lambda name: None if name in missing else name)
    monkeypatch.setattr("pandas.__version__", pandas)
    monkeypatch.setattr(sys, "base_prefix", prefix)
    for name in ("_DEBIAN", "_FLATPAK"):
        monkeypatch.setattr(versions, name, tmp_path if name == marks else tmp_path / "absent")
    assert provider.algorithm("createsampledata").canExecute()[1].endswith(advice)


def test_the_minimum_versions_are_the_same_wherever_they_are_stated():
    about, project, tested = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("metadata.txt", "pyproject.toml", "requirements/core-oldest.txt")
    )
    for name, minimum in versions.MINIMUM.items():
        assert f"{name} {minimum}" in about
        if name not in ("Python", "GDAL"):
            assert f'"{name}>={minimum}"' in project
            assert f"{name}=={minimum}.*" in tested


@pytest.fixture
def count_fields_in_qgis_4(provider, city, monkeypatch):
    """What the dialog of stop counts offers, where it has QGIS 4's name and its panel has `wrappers_of(dictionary)`."""
    from processing.gui.AlgorithmDialog import AlgorithmDialog

    def offered(wrappers_of):
        class AlgorithmWidget(AlgorithmDialog):
            def mainWidget(self):
                panel = super().mainWidget()
                kept = ("addParameterLabel", "addParameterWidget")
                return SimpleNamespace(wrappers=wrappers_of(panel.wrappers), **{n: getattr(panel, n) for n in kept})

        module = SimpleNamespace(AlgorithmWidget=AlgorithmWidget)
        monkeypatch.setitem(sys.modules, "processing.gui.algorithm_widget", module)
        algorithm = provider.algorithm("privatizestopcounts").create()
        dialog = algorithm.createCustomParametersWidget(None)
        sip.transferto(algorithm, None)  # the dialog deletes it
        fields = AlgorithmDialog.mainWidget(dialog).wrappers["COUNT_FIELDS"].parameterValue()
        sip.delete(dialog)
        return fields

    monkeypatch.setitem(sys.modules, "processing.gui.AlgorithmDialog", None)  # importing it now fails
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)
    sys.modules.pop("transit_privacy.plugin.dialog", None)
    QgsProject.instance().addMapLayer(reopen(city["OUTPUT"]))
    yield offered
    sys.modules.pop("transit_privacy.plugin.dialog", None)
    QgsProject.instance().clear()


def test_the_dialog_preselects_in_qgis_4_2(count_fields_in_qgis_4):
    assert count_fields_in_qgis_4(lambda wrappers: wrappers) == ["boardings"]


def test_the_dialog_preselects_in_qgis_4_4(count_fields_in_qgis_4):
    assert count_fields_in_qgis_4(lambda wrappers: lambda: list(wrappers.values())) == ["boardings"]


def test_a_dialog_that_has_changed_again_opens_with_nothing_picked(count_fields_in_qgis_4):
    assert not count_fields_in_qgis_4(lambda wrappers: None)


def test_qgis_opens_its_own_dialog_if_ours_cannot_be_made(provider, monkeypatch):
    changed = SimpleNamespace(PreselectingDialog=lambda: None)
    for module in (None, changed):
        monkeypatch.setitem(sys.modules, "transit_privacy.plugin.dialog", module)
        assert provider.algorithm("privatizetrips").createCustomParametersWidget(None) is None


def test_the_reference_is_up_to_date(provider):
    script = runpy.run_path(ROOT / "scripts/reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](provider), "run scripts/reference.py"
