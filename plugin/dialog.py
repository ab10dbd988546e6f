"""QGIS's own algorithm dialog, with likely layers and fields already picked, and with fewer outputs in sight."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from qgis.core import Qgis, QgsProcessingContext, QgsProcessingUtils, QgsProject, QgsVectorLayer

from ..core.errors import InputError
from .parameters import is_advanced
from .session import latest_result
from .styles.canvas import IS_RESULT, SUGGESTIONS

try:
    from processing.gui.algorithm_widget import AlgorithmWidget
except ImportError:  # its name before QGIS 4.2
    from processing.gui.AlgorithmDialog import AlgorithmDialog as AlgorithmWidget


class PreselectingDialog(AlgorithmWidget):
    def preselect(self) -> None:
        """Until this is called, it is QGIS's own dialog."""
        wrappers = self.mainWidget().wrappers  # a dictionary, and from QGIS 4.4 a method that gives a list
        self._wrappers = {w.parameterDefinition().name(): w for w in wrappers()} if callable(wrappers) else wrappers
        self._earlier: dict[str, Any] = {}  # what SAME_AS has filled in
        self._lookup = QgsProcessingContext()
        self._lookup.setProject(QgsProject.instance())
        definitions = self.algorithm().parameterDefinitions()
        for source in (d for d in definitions if d.type() == "source" and d.name() in self._wrappers):
            fields = [d for d in definitions if d.type() == "field" and d.parentLayerParameterName() == source.name()]
            fields = [field for field in fields if field.metadata().get("likely")]
            if not source.flags() & Qgis.ProcessingParameterFlag.Optional:
                self._pick_layer(source, fields)
            elif source.metadata().get("usually_needed"):
                self._pick_list(source, fields)
            pick_fields = partial(self._pick_fields, source.name(), fields)
            self._wrappers[source.name()].widgetValueHasChanged.connect(pick_fields)
            pick_fields()
        if "INPUT" in self._wrappers:
            self._take_suggestions()
        for definition in definitions:
            if definition.metadata().get("made_by") and definition.name() in self._wrappers:
                self._pick_result(definition)
        if "SAME_AS" in self._wrappers:
            self._wrappers["SAME_AS"].widgetValueHasChanged.connect(self._fill_from_earlier)
        self._move_advanced_outputs()
        for definition in definitions:
            if definition.metadata().get("usually_needed") and definition.name() in self._wrappers:
                self._wrappers[definition.name()].wrappedLabel().setText(definition.description())  # not "[optional]"

    def _move_advanced_outputs(self) -> None:
        """QGIS shows every output below the group of advanced parameters, whatever its flags say."""
        panel = self.mainWidget()
        for definition in self.algorithm().destinationParameterDefinitions():
            if is_advanced(definition) and (wrapper := self._wrappers.get(definition.name())):
                panel.addParameterLabel(definition, wrapper.wrappedLabel())
                panel.addParameterWidget(definition, wrapper.wrappedWidget())

    def _layer(self, name: str, *, load: bool = False) -> QgsVectorLayer | None:
        value = self._wrappers[name].parameterValue()
        return QgsProcessingUtils.mapLayerFromString(value, self._lookup, load) if isinstance(value, str) else None

    def _pick_layer(self, source: Any, fields: list[Any], among: list[QgsVectorLayer] | None = None) -> None:
        """Keeps the layer that QGIS offers unless another has more of the likely fields. A result comes last."""
        offered = self._layer(source.name())

        def fit(layer: QgsVectorLayer) -> tuple[bool, int, bool, bool, bool]:
            found = sum(bool(likely_field(layer, field)) for field in fields)
            is_own = not layer.customProperty(IS_RESULT)
            return bool(found) and is_own, found, is_own, bool(found) and layer.isSpatial(), layer is offered

        if layers := among or QgsProcessingUtils.compatibleVectorLayers(QgsProject.instance(), source.dataTypes()):
            self._set(source.name(), max(layers, key=fit).id())

    def _pick_list(self, source: Any, fields: list[Any]) -> None:
        """An optional list is picked only if a layer that is neither the records nor a result has its likely fields."""
        layers = QgsProcessingUtils.compatibleVectorLayers(QgsProject.instance(), source.dataTypes())
        records = self._layer("INPUT")
        layers = [each for each in layers if each is not records and not each.customProperty(IS_RESULT)]
        layers = [each for each in layers if all(likely_field(each, field) for field in fields)]
        if layers:
            self._pick_layer(source, fields, layers)

    def _pick_result(self, parameter: Any) -> None:
        if latest := latest_result(parameter.metadata()["made_by"]):
            self._set(parameter.name(), latest.layer_id)
            for name, theirs in parameter.metadata()["brings"].items():
                if latest.parameters.get(theirs):
                    self._set(name, latest.parameters[theirs])

    def _pick_fields(self, source: str, fields: list[Any], *_: object) -> None:
        layer = self._layer(source, load=True) if fields or self._earlier else None
        if layer is None:
            return
        for field in fields:
            if name := likely_field(layer, field):
                self._set(field.name(), [name] if field.allowMultiple() else name)
        self._pick_earlier_fields(source, layer)

    def _fill_from_earlier(self, *_: object) -> None:
        """A setting that the user has changed stays. A layer that is no such release is refused by the run."""
        from ..core.publishing.series import take_over
        from .reading.releases import find_release
        from .series import earlier_values, further_outputs

        layer, algorithm = self._layer("SAME_AS", load=True), self.algorithm()
        try:
            release = None if layer is None else find_release(layer, self._lookup, "SAME_AS")
        except (InputError, OSError):
            release = None
        self._lookup.temporaryLayerStore().removeAllMapLayers()  # or they would stay open
        before, self._earlier = self._earlier, {}
        if release is None or release.algorithm != algorithm.name():
            return
        for name, value in earlier_values(algorithm, release).items():
            words = algorithm.parameterDefinition(name).metadata().get("words")
            self._earlier[name] = words.index(value) if words and value in words else value
        for name, value in take_over(self._earlier, {}).values.items():
            definition, shown = algorithm.parameterDefinition(name), self._wrappers[name].parameterValue()
            default = definition.defaultValueForGui()
            untouched = (shown or None) in [each or None for each in (default, before.get(name, default))]
            if definition.type() != "field" and value is not None and (untouched or definition.type() == "source"):
                self._set(name, value)
        for source in (d.name() for d in algorithm.parameterDefinitions() if d.type() == "source"):
            if (picked := self._layer(source, load=True)) is not None:
                self._pick_earlier_fields(source, picked)
        for name, value in further_outputs(algorithm, release).items():
            if not self._wrappers[name].parameterValue():
                value.destinationProject = QgsProject.instance()
                self._set(name, value)
        self._lookup.temporaryLayerStore().removeAllMapLayers()

    def _pick_earlier_fields(self, source: str, layer: QgsVectorLayer) -> None:
        """Those that the layer has. A field that the earlier release left empty is emptied."""
        for name, value in self._earlier.items():
            definition = self.algorithm().parameterDefinition(name)
            if definition.type() == "field" and definition.parentLayerParameterName() == source:
                names = value if isinstance(value, list) else [value] if value else []
                if all(layer.fields().lookupField(each) >= 0 for each in names):
                    self._set(name, value)

    def _take_suggestions(self) -> None:
        """Sample layers know their period and their timetable. Nothing is filled in where the user would not see it."""
        picked = self._layer("INPUT")
        for layer in [picked] if picked is not None else QgsProject.instance().mapLayers().values():
            for name, value in (layer.customProperty(SUGGESTIONS) or {}).items():
                if name in self._wrappers and not is_advanced(self.algorithm().parameterDefinition(name)):
                    self._set(name, value)

    def _set(self, name: str, value: object) -> None:
        if name in self._wrappers:
            self._wrappers[name].setParameterValue(value, self._lookup)


def likely_field(layer: QgsVectorLayer, parameter: Any) -> str | None:
    pattern = re.compile(parameter.metadata()["likely"], re.IGNORECASE)
    return next((name for name in layer.fields().names() if pattern.fullmatch(name.strip().replace(" ", "_"))), None)
