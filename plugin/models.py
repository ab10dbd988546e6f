"""The example models, with the dialog and the help that the algorithms have."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingModelAlgorithm

from .algorithm import dialog_for, fit_for_batch
from .manual import page_url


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

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return fit_for_batch(self, super().processAlgorithm(parameters, context, feedback), feedback)
