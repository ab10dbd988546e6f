"""Imports point down only, and noise is drawn in one package."""

import ast
import graphlib
import subprocess
import sys

import pytest

from support.imports import ROOT, graph, imported, modules
from transit_privacy import core

# Each part may import those in the rows above it.
LAYERS = [
    "errors wording",
    "checks limits period progress",
    "privacy",
    "report",
    "result",
    "geo",
    "reading",
    "estimate gtfs",
    "publishing",
    "taps",
    "views",
    "network runner",
    "matching",
    "cloaking loads packaging risk sample spending stops stream summary traffic trips",
    "planning",
    "releases",
]
HEIGHT = {part: height for height, row in enumerate(LAYERS) for part in row.split()}
OUTSIDE_PRIVACY = {
    name: tree for name, tree in (modules() | modules("plugin")).items() if not name.startswith("core.privacy.")
}


def test_imports_point_down():
    upward = [
        f"{name} imports {other}"
        for name, others in graph().items()
        for other in others
        if (own := name.split(".")[1]) != (part := other.split(".")[1]) and HEIGHT[part] >= HEIGHT[own]
    ]
    assert upward == []


def test_no_import_goes_round_in_a_circle():
    assert set(graphlib.TopologicalSorter(graph()).static_order()) == set(graph())


def test_the_core_needs_no_qgis():
    found = {module.split(".")[0] for name, tree in modules().items() for module, _ in imported(name, tree)}
    assert not found & {"qgis", "plugin", "processing"}


def ways_to_draw_noise(name, tree):
    samplers = {f"core.privacy.{module}" for module in ("noise", "inversion", "exponential", "sparse")}
    formulas = {"variance", "tail", "margin95", "quiet_threshold"}
    for module, item in imported(name, tree):
        if (module in samplers and item not in formulas) or item in ("add_noise", "urandom", "random"):
            yield f"{module}.{item}"
        elif module in ("random", "numpy.random"):
            yield module
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in ("pay", "_noise", "random", "urandom", "rvs"):
            yield node.attr


def test_only_the_privacy_package_draws_noise():
    found = {name: list(ways_to_draw_noise(name, tree)) for name, tree in OUTSIDE_PRIVACY.items()}
    assert found.pop("core.__init__") == ["core.privacy.noise.discrete_laplace"]  # the array API
    assert {name: ways for name, ways in found.items() if ways and not name.startswith("core.sample.")} == {}


@pytest.mark.parametrize(
    "code",
    [
        "from ..privacy.noise import Noise",
        "from ..privacy import noise",
        "from ..privacy.meter import add_noise",
        "np.random.default_rng().laplace()",
        "meter.pay('x', 1).laplace(1, 1)",
        "import random",
    ],
)
def test_the_search_finds_a_planted_draw(code):
    assert list(ways_to_draw_noise("core.stops.release", ast.parse(code)))


def test_only_the_meter_debits_the_ledger():
    calls = [
        name
        for name, tree in OUTSIDE_PRIVACY.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr == "record" and "meter" not in ast.unparse(node.value)
    ]
    assert calls == []


def test_the_type_checker_sees_the_public_api(tmp_path):
    pytest.importorskip("mypy")
    assert {item for _, item in imported("core.__init__", modules()["core.__init__"])} >= set(core.__all__)
    assert (ROOT / "py.typed").exists()
    (tmp_path / "transit_privacy").symlink_to(ROOT)
    code = "from transit_privacy import core\ncore.privatize_trips(1, nonsense=3)\ncore.discrete_laplace(1, 1).nonsense"
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--ignore-missing-imports", "-c", code]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert 'Unexpected keyword argument "nonsense"' in found
    assert 'has no attribute "nonsense"' in found
