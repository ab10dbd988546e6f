"""The example models, with the dialog and the help that the algorithms have."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsLayerTreeGroup,
    QgsLineSymbol,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingModelAlgorithm,
    QgsSingleSymbolRenderer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer

from .algorithm import dialog_for, fit_for_batch
from .manual import page_url
from .resources import tr

_IN_METRES, _ELLIPSOID = "EPSG:3857", "EPSG:7030"
# QGIS's network tools, each with the colour and the width of its lines. The later one is drawn on top.
_NETWORK_TOOLS = {"serviceareafrompoint": ("#56b4e9", "0.4"), "shortestpathpointtopoint": ("#007a4d", "1.6")}
_KEEPER = QObject()  # without an owner, Python drops its half of a post-processor before QGIS calls it


class ExampleModel(QgsProcessingModelAlgorithm):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.fromFile(str(path))

    def createInstance(self) -> ExampleModel:
        return ExampleModel(self._path)

    def helpUrl(self) -> str:
        return page_url("tutorial")

    def createCustomParametersWidget(self, parent: Any = None) -> Any:
        return dialog_for(self, parent)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Runs in the main thread, and before any ε is spent."""
        if _NETWORK_TOOLS.keys() & self.childAlgorithms().keys():
            _measure_in_metres(context, feedback)
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return fit_for_batch(self, super().processAlgorithm(parameters, context, feedback), feedback)

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        for rank, (step, (colour, width)) in enumerate(_NETWORK_TOOLS.items()):
            made = context.modelResult().childResults().get(step)
            for output in made.outputs().values() if made else ():
                if isinstance(output, str) and context.willLoadLayerOnCompletion(output):
                    details, on_top = context.layerToLoadOnCompletionDetails(output), _OnTop(colour, width, rank)
                    details.setPostProcessor(on_top)
                    sip.transferto(on_top, _KEEPER)
        return {}


def _measure_in_metres(context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> None:
    """QGIS's network tools measure lengths in metres, but divide them by speeds in the units of the project's CRS."""
    if (project := context.project()) is None:
        raise QgsProcessingException(tr("QGIS finds routes only in a project. Give any project with --PROJECT_PATH."))
    if (crs := project.crs()).mapUnits() != Qgis.DistanceUnit.Meters or not crs.isValid():
        project.setCrs(QgsCoordinateReferenceSystem(_IN_METRES))
        notice = tr("QGIS gets travel times right only in a project in metres, so the project's CRS is now {}.")
        feedback.pushWarning(notice.format(_IN_METRES))
    if project.ellipsoid() in ("", "NONE"):
        project.setEllipsoid(_ELLIPSOID)
    if context.ellipsoid() in ("", "NONE"):
        context.setEllipsoid(project.ellipsoid())


class _OnTop(QgsProcessingLayerPostProcessorInterface):
    """QGIS would draw a route as a hairline in any colour, under the roads that it follows."""

    def __init__(self, colour: str, width: str, rank: int) -> None:
        super().__init__()
        self._line, self._rank = {"line_color": colour, "line_width": width, "capstyle": "round"}, rank

    def postProcessLayer(self, layer: QgsMapLayer, context: QgsProcessingContext, _: QgsProcessingFeedback) -> None:
        layer.setRenderer(QgsSingleSymbolRenderer(QgsLineSymbol.createSimple(self._line)))
        if (root := layer.project() and layer.project().layerTreeRoot()) is not None and root.findLayer(layer):
            QTimer.singleShot(self._rank, partial(_raise, root, layer.id()))  # once the release has its group


def _raise(root: QgsLayerTreeGroup, layer_id: str) -> None:
    if (node := root.findLayer(layer_id)) is not None:
        root.insertChildNode(0, node.clone())
        node.parent().removeChildNode(node)
