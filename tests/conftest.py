import importlib.util
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# The checkout is the package, whatever its folder is called.
if "transit_privacy" not in sys.modules:
    spec = importlib.util.spec_from_file_location("transit_privacy", ROOT / "__init__.py")
    sys.modules["transit_privacy"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["transit_privacy"])


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture(autouse=True)
def ledger_path(tmp_path_factory, monkeypatch):
    """Each test has a default ledger of its own, never the user's."""
    path = tmp_path_factory.mktemp("ledger") / "ledger.sqlite"
    monkeypatch.setenv("TRANSIT_PRIVACY_LEDGER", str(path))
    return path
