"""A run's layers in the Layers panel: one group, in which the map that matters is switched on."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Mapping
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from qgis import utils
from qgis.core import (
    Qgis,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject

from ..core.publishing.kinds import ALGORITHMS, kind_of
from ..core.report.dates import period_in_words, stated_period
from .resources import tr
from .styles.canvas import IS_RESULT

if TYPE_CHECKING:
    from .writing.content import Content

_ENDED = "transit_privacy/ended"  # a property of a run's group
_KEEPER = QObject()  # without an owner, Python drops its half of a post-processor before QGIS calls it


def load_as_group(
    content: Content,
    layers: Mapping[str, tuple[QgsVectorLayer, QgsProcessingContext.LayerDetails]],
    title: str,
    inputs: Collection[str],
) -> None:
    """Call it before QGIS loads the `layers`, which are given by key. A release has a title of its own.

    The layers whose ids are `inputs` are switched off, and so are earlier runs: they would show through the map.
    """
    maps = with_shapes(content, {key: layer for key, (layer, _) in layers.items()})
    shown = opening(content, maps)
    order = sorted(
        layers, key=lambda key: (key not in maps, key in maps and maps[key].geometryType(), key not in shown)
    )
    name = _unused(_name(content, title), layers[order[0]][1].project)
    run = _Run(name, time.time(), [layers[key][0].id() for key in order], inputs)
    for key in order:
        details = layers[key][1]
        placer = _Placer(run, on=key in shown, main=key in shown[:1], aside=key not in maps and bool(maps))
        details.setPostProcessor(placer)
        sip.transferto(placer, _KEEPER)


class _Run(NamedTuple):
    name: str
    ended: float
    layers: list[str]  # ids, from the top
    inputs: Collection[str]


class _Placer(QgsProcessingLayerPostProcessorInterface):
    """QGIS can group layers by itself, but a model overrules the name of the group and the order."""

    def __init__(self, run: _Run, *, on: bool, main: bool, aside: bool) -> None:
        super().__init__()
        self._run, self._on, self._main, self._aside = run, on, main, aside

    def postProcessLayer(self, layer: QgsMapLayer, context: QgsProcessingContext, _: QgsProcessingFeedback) -> None:
        root, run = layer.project() and layer.project().layerTreeRoot(), self._run
        if root is None or (loose := root.findLayer(layer)) is None:
            return
        has_own_group = any(details.groupName for details in context.layersToLoadOnCompletion().values())
        group = root.findGroup(run.name) or (loose.parent() if has_own_group else root).insertGroup(0, run.name)
        home, name = group, tr("Tables and empty layers")
        if self._aside:
            home = group.findGroup(name) or group.addGroup(name)
            home.setExpanded(False)
        above = set(run.layers[: run.layers.index(layer.id())])
        node = home.insertLayer(len(above.intersection(home.findLayerIds())), layer)
        loose.parent().removeChildNode(loose)
        node.setItemVisibilityChecked(self._on or self._aside)
        node.setExpanded(self._main or (self._on and layer.geometryType() != Qgis.GeometryType.Line))
        if self._main and layer.customProperty(IS_RESULT):
            group.setCustomProperty(_ENDED, str(run.ended))
            _put_away(root, run.inputs)
            if utils.iface and group.isVisible():
                utils.iface.setActiveLayer(layer)


def _put_away(root: QgsLayerTreeGroup, inputs: Collection[str]) -> None:
    """The inputs, and all runs but the last. A group stays on while it draws a layer that the user has added.

    QGIS adds a layer beside the active one, so the next run's inputs often land in the last run's group.
    """
    for node in root.findLayers():
        if node.layerId() in inputs and not _is_grey_lines(node.layer()):
            node.setItemVisibilityChecked(False)
    runs = [group for group in root.findGroups(True) if group.customProperty(_ENDED)]
    for group in sorted(runs, key=lambda group: float(group.customProperty(_ENDED)))[:-1]:
        added = [node for node in group.findLayers() if not (node.layer() and node.layer().customProperty(IS_RESULT))]
        if not any(node.isVisible() and node.layer() and node.layer().isSpatial() for node in added):
            group.setItemVisibilityChecked(False)
        if not added:
            group.setExpanded(False)


def _is_grey_lines(layer: QgsVectorLayer) -> bool:
    """Grey roads are a base map. In a colour of QGIS's choosing, they would pass for a class of the legend."""
    is_plain = layer.geometryType() == Qgis.GeometryType.Line and layer.renderer().type() == "singleSymbol"
    return bool(is_plain and layer.renderer().symbol().color().saturationF() < 0.1)


def with_shapes(content: Content, layers: Mapping[str, QgsVectorLayer]) -> dict[str, QgsVectorLayer]:
    return {key: layer for key, layer in layers.items() if layer.isSpatial() and len(content.layers[key].table)}


def opening(content: Content, maps: Mapping[str, QgsVectorLayer]) -> list[str]:
    """The keys of the first map of a release's package, and of what is drawn with it. Of other runs, all keys."""
    if content.algorithm not in ALGORITHMS or not maps:
        return list(maps)
    kind = kind_of(content.algorithm)
    tables = {key: content.layers[key].table for key in maps}
    (main, *_), ground = kind.maps(tables, content.figures.get("share_published"))
    shown = [main]
    if ground and kind.layer(ground).shown_by not in maps:
        overlap = maps[main].geometryType() == maps[ground].geometryType() == Qgis.GeometryType.Polygon
        shown += [] if overlap else [ground]  # the colours of two layers of areas would mix
    if main == "areas" and (first := maps.get(kind.first_map)) and first.geometryType() == Qgis.GeometryType.Line:
        shown.append(kind.first_map)  # the areas hold only what is on no street
    if maps[main].temporalProperties().mode() == Qgis.VectorTemporalMode.RedrawLayerOnly and "bands" in maps:
        shown.append("bands")  # it fades while they play
    return shown


def _name(content: Content, title: str) -> str:
    if content.statement is None:
        return title
    facts = json.loads(content.statement.json)
    has_period = facts.get("period_start") or facts.get("period_end")
    title = facts.get("dataset_title") or facts["title"]
    return f"{title}, {period_in_words(stated_period(facts))}" if has_period else str(title)


def _unused(name: str, project: QgsProject) -> str:
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(each for each in names if project.layerTreeRoot().findGroup(each) is None)
