import ast
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException

from support.qgis import run
from transit_privacy.plugin import algorithm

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
    print(len(application.processingRegistry().algorithms()) > 0)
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
    monkeypatch.setattr(algorithm, "find_spec", lambda name: None if name == "pandas" else name)
    usable, reason = provider.algorithm("createsampledata").canExecute()
    assert not usable
    assert "needs: pandas." in reason
    with pytest.raises(QgsProcessingException, match="pandas"):
        run("createsampledata")


def test_the_reference_is_up_to_date(provider):
    script = runpy.run_path(ROOT / "scripts/reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](provider), "run scripts/reference.py"
