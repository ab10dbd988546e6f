"""Hands written layers to QGIS: as memory or database layers, and as layers to load into the project."""

from __future__ import annotations

from qgis.core import QgsProcessingContext, QgsProcessingOutputLayerDefinition, QgsProcessingUtils, QgsVectorLayer

from ..inputs import Inputs
from ..layer_tree import load_as_group
from ..layers import opened
from ..manifest import Manifest, attach_to_layer
from ..resources import tr
from .copying import copy_to_sink, data_fields
from .delivery import Delivery
from .destinations import Destination
from .styling import apply_style, save_style

_MOST_IN_MEMORY = 100_000  # rows; a memory layer is slow to fill, and takes many times the size of its values


def hand_over(delivery: Delivery, inputs: Inputs) -> None:
    """Makes the memory and database layers, and tells QGIS which outputs to load."""
    for name, place in delivery.layers.items():
        manifest = delivery.manifests[name]
        is_small = manifest.rows <= _MOST_IN_MEMORY and not manifest.place_fields
        if place.kind == "database" or (place.kind == "memory" and is_small):
            delivery.outputs[name] = _copy_to_layer(name, place, inputs)
            if place.kind == "database":
                _finish_table(place, manifest, delivery)
            if not manifest.public:  # a release is read from this file later
                place.path.unlink()
            continue
        if place.kind == "memory":
            layer = QgsVectorLayer(place.source, manifest.title, "ogr")
            delivery.outputs[name] = inputs.context.temporaryLayerStore().addMapLayer(layer).id()
        value = inputs.parameters.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            label, hint = value.destinationName or manifest.title, QgsProcessingUtils.LayerHint.Vector
            details = QgsProcessingContext.LayerDetails(label, value.destinationProject, name, hint)
            inputs.context.addLayerToLoadOnCompletion(delivery.outputs[name], details)


def style_loaded_layers(delivery: Delivery, context: QgsProcessingContext, title: str, inputs: list[str]) -> None:
    """Styles the very layers that QGIS goes on to load or pass along, which ignore a saved style.

    `title` and `inputs` are for `load_as_group`.
    """
    loaded, start = {}, delivery.content.settings.get("START")
    for name in delivery.layers:
        output, manifest = delivery.outputs[name], delivery.manifests[name]
        loads = context.willLoadLayerOnCompletion(output)
        layer = QgsProcessingUtils.mapLayerFromString(output, context, loads)
        if not isinstance(layer, QgsVectorLayer):
            continue
        if layer.project():
            layer.reload()  # it showed an earlier output of this name
        elif loads:
            details = context.layerToLoadOnCompletionDetails(output)
            loaded[manifest.key] = layer, details
            if name == "OUTPUT" and start and details.name == manifest.title:  # dialogs list it without its group
                details.name = tr("{0}, from {1}").format(manifest.title, start[:10])
        apply_style(layer, delivery.content, manifest, delivery.outputs)
        if layer.providerType() != "ogr":
            attach_to_layer(manifest, layer)
    if loaded:
        load_as_group(delivery.content, loaded, title, inputs)


def _copy_to_layer(name: str, place: Destination, inputs: Inputs) -> str:
    with opened(str(place.path)) as draft:
        fields = data_fields(draft)
        sink, identifier = inputs.algorithm.parameterAsSink(
            inputs.parameters, name, inputs.context, fields, draft.wkbType(), draft.crs()
        )
        copy_to_sink(draft, sink, fields)
    return str(identifier)


def _finish_table(place: Destination, manifest: Manifest, delivery: Delivery) -> None:
    with opened(place.uri, place.provider) as layer:
        if not layer.isValid() or not manifest.describes(layer):
            raise OSError(f"{place} was not written whole")
        apply_style(layer, delivery.content, manifest, delivery.outputs)
        attach_to_layer(manifest, layer)
        save_style(layer)
