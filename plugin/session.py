"""What has been run since QGIS started, so that a dialog can offer the result that was just made."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from qgis.core import QgsProject, QgsVectorLayer

from ..core.errors import InputError
from .parameters import ANY_RELEASE, SUMMABLE
from .styles.canvas import IS_RESULT

_RUNS: dict[str, dict[str, str]] = {}  # by the run's id, oldest first; never saved, since it has paths


class Latest(NamedTuple):
    layer_id: str
    parameters: dict[str, str]  # those of its run that are text; none if the run was before QGIS started


def note_run(run: str, parameters: Mapping[str, Any]) -> None:
    _RUNS.setdefault(run, {name: value for name, value in parameters.items() if isinstance(value, str)})


def latest_result(algorithms: Collection[str]) -> Latest | None:
    """Of the project's main layers that these algorithms made: the newest, or else that of the latest period."""
    from ..core.publishing.kinds import ALGORITHMS, schema_of
    from .reading.releases import manifest_of

    if ANY_RELEASE in algorithms or SUMMABLE in algorithms:
        algorithms = [each for each in ALGORITHMS if ANY_RELEASE in algorithms or schema_of(each).measures]
    found, order = {}, {run: number for number, run in enumerate(_RUNS)}
    for node in reversed(QgsProject.instance().layerTreeRoot().findLayers()):
        layer = node.layer()
        if isinstance(layer, QgsVectorLayer) and layer.customProperty(IS_RESULT):
            with suppress(InputError, OSError):
                manifest = manifest_of(layer)
                if manifest and manifest.key == "output" and manifest.algorithm in algorithms:
                    rank = order.get(manifest.run, -1), manifest.settings.get("END") or ""
                    found[rank] = Latest(layer.id(), _RUNS.get(manifest.run, {}))
    return found[max(found)] if found else None
