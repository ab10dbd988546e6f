"""What a run needs of a layer, taken in the main thread: a worker thread must not touch a layer of the project."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from qgis.core import (
    Qgis,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from .paths import file_of
from .values import crs_text


class Snapshot:
    """A layer as it is now, with the selection, filter and limit that the parameter's `value` asks for."""

    def __init__(self, layer: QgsVectorLayer, value: Any, context: QgsProcessingContext) -> None:
        provider = layer.dataProvider()
        self.name: str = layer.name()
        self.provider: str = layer.providerType()
        self.uri: str = provider.dataSourceUri()
        self.is_remote = self.provider != "memory" and file_of(self.provider, self.uri) is None
        self.subset: str = layer.subsetString()
        self.encoding: str = provider.encoding()
        self.storage: str = provider.storageType()
        self.fields = QgsFields(layer.fields())
        self.has_geometry: bool = layer.isSpatial()
        self.has_only_points: bool = layer.geometryType() == Qgis.GeometryType.Point
        self.crs = crs_text(layer.crs())
        # It may be old or an estimate. To count a filtered file, QGIS would read all of it.
        self.rows: int = 0 if self.provider == "ogr" and self.subset else layer.featureCount()
        keys = [self.fields.at(index) for index in layer.primaryKeyAttributes()]
        self.row_key: str | None = keys[0].name() if len(keys) == 1 and keys[0].isNumeric() else None
        self._source = QgsVectorLayerFeatureSource(layer)
        origins = {name: self.fields.fieldOrigin(index) for index, name in enumerate(self.fields.names())}
        self.stored_fields = [name for name, origin in origins.items() if origin == Qgis.FieldOrigin.Provider]
        # In a transaction, unsaved edits are in the database, where only QGIS's own connection sees them.
        self.has_edits: bool = layer.isModified() or (layer.isEditable() and provider.transaction() is not None)

        definition = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
        self.selection: list[int] | None = None
        if definition and definition.selectedFeaturesOnly:
            self.selection = layer.selectedFeatureIds()
        self.limit: int | None = definition.featureLimit if definition and definition.featureLimit >= 0 else None
        self.expression: str = definition.filterExpression if definition else ""
        if self.expression and self.provider == "ogr" and "limit" in self.subset.lower():
            # QGIS would put the expression into the filter's SQL, ahead of its LIMIT. It cannot do so with try().
            self.expression = f"try({self.expression}\n)"
        self.expression_context = QgsExpressionContext(context.expressionContext())
        self.expression_context.appendScope(QgsExpressionContextUtils.layerScope(layer))

    def features(self, names: list[str], *, with_geometry: bool) -> Iterator[QgsFeature]:
        request = QgsFeatureRequest().setSubsetOfAttributes(names, self.fields)
        # Without geometry, a text layer gives its rows with bad coordinates or not, by how many of them there are.
        if not with_geometry and self.provider != "delimitedtext":
            request.setFlags(request.flags() | Qgis.FeatureRequestFlag.NoGeometry)
        if self.expression:  # a request has room for one filter
            request.setFilterExpression(self.expression).setExpressionContext(self.expression_context)
        elif self.selection is not None:
            request.setFilterFids(self.selection)
        features = self._source.getFeatures(request)
        if self.expression and self.selection is not None:
            selected = set(self.selection)
            features = (feature for feature in features if feature.id() in selected)
        return islice(features, self.limit)

    def has_lost_its_rows(self) -> bool:
        """Whether QGIS has counted rows, or failed to, and now gives none."""
        return bool(self.rows) and next(self._source.getFeatures(QgsFeatureRequest().setLimit(1)), None) is None
