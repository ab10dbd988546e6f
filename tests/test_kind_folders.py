"""A kind of release is one folder, and nothing outside it asks which kind it has."""

import ast

import pytest

from support.imports import modules
from transit_privacy.core.publishing.kinds import _HOMES, ALGORITHMS, kind_of

NAMES = {*ALGORITHMS, *(name for _, name in _HOMES.values())}
# The first format of the ledger did not store the unit of stop counts.
STORED = {"core.privacy.ledger.encoding"}


def branches(tree):
    """The kinds that are compared with something, or listed together."""

    def named(nodes):
        found = (getattr(node, "id", None) or getattr(node, "attr", None) or _id_in(node) for node in nodes)
        return [name for name in found if name in NAMES]

    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.MatchValue):
            yield from named(ast.walk(node))
        elif isinstance(node, ast.Dict):
            yield from named(node.keys)
        elif isinstance(node, ast.Tuple | ast.List | ast.Set) and isinstance(
            getattr(node, "ctx", ast.Load()), ast.Load
        ):
            yield from listed if len(listed := named(node.elts)) > 1 else ()


def _id_in(node):
    return node.value if isinstance(node, ast.Constant) and node.value in ALGORITHMS else None


def test_nothing_outside_a_kind_branches_on_its_name():
    homes = {name: f"core.{folder}." for algorithm, (folder, own) in _HOMES.items() for name in (algorithm, own)}
    found = [
        f"{module} branches on {name}"
        for module, tree in (modules() | modules("plugin")).items()
        if module not in {"core.publishing.kinds", *STORED}
        for name in branches(tree)
        if not module.startswith(homes[name])
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        "noun = 'streets' if release.algorithm == TRAFFIC else 'areas'",
        "release.algorithm in ('privatizetrips',)",
        "release.algorithm != published.STOP_COUNTS",
        "READERS = {TRIPS: read_trips}",
        "makers = 'privatizetrips', 'privatizetraffic'",
        "match algorithm:\n case 'privatizetrips': pass",
    ],
)
def test_the_search_finds_a_planted_branch(code):
    assert list(branches(ast.parse(code)))


@pytest.mark.parametrize("kind", list(map(kind_of, ALGORITHMS)), ids=ALGORITHMS)
def test_a_schema_names_layers_of_its_kind(kind):
    assert kind.schema is None or {kind.schema.places, *kind.schema.groups} <= set(kind.layers)
