"""Runs inside one QGIS, as from the toolbox: QGIS has started, and the libraries are imported by the first run."""

from functools import cache
from typing import Any

from qgis.analysis import QgsNativeAlgorithms
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback, QgsProject

from transit_privacy.plugin.provider import TransitPrivacyProvider

from .measure import timed


@cache
def start() -> list[object]:
    """Returns what must be kept alive."""
    application = QgsApplication([], False)
    application.initQgis()
    providers = [QgsNativeAlgorithms(), TransitPrivacyProvider()]
    for provider in providers:
        application.processingRegistry().addProvider(provider)
    return [application, *providers]


def run(algorithm: str, parameters: dict[str, Any]) -> tuple[float, str]:
    """The CPU seconds of a run that succeeds, and its log."""
    start()
    instance = QgsApplication.processingRegistry().createAlgorithmById(algorithm)
    context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
    context.setProject(QgsProject.instance())
    seconds, _ = timed(lambda: instance.run(parameters, context, feedback, catchExceptions=False))
    return seconds, feedback.textLog()
