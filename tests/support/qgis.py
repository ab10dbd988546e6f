"""Runs algorithms and reads their outputs as a user would."""

import pandas as pd
from qgis.core import (
    QgsDateTimeRange,
    QgsExpressionContextUtils,
    QgsMapSettings,
    QgsProcessingFeedback,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime

from transit_privacy.plugin.reading.values import plain


class Log(QgsProcessingFeedback):
    """Keeps the log, and cancels once the progress passes `cancel_at` percent."""

    def __init__(self, cancel_at=None):
        super().__init__()
        if cancel_at is not None:
            self.progressChanged.connect(lambda percent: percent >= cancel_at and self.cancel())

    def __contains__(self, text):
        return text in self.textLog()


def run(algorithm, log=None, **parameters):
    """`processing.run`, with paths as text and OUTPUT in memory unless it is given."""
    import processing

    values = {name: str(value) if hasattr(value, "suffix") else value for name, value in parameters.items()}
    return processing.run(
        f"transitprivacy:{algorithm}", {"OUTPUT": "TEMPORARY_OUTPUT", **values}, feedback=Log() if log is None else log
    )


def reopen(output):
    """An output as a layer, with whatever style was saved with it."""
    if isinstance(output, QgsVectorLayer):
        return output
    layer = QgsVectorLayer(str(output), "output")
    assert layer.isValid()
    layer.loadDefaultStyle()
    layer.loadDefaultMetadata()
    return layer


def rows(output):
    """An output's attributes, without the GeoPackage key. Times are ISO text."""
    layer = reopen(output)
    values = [[plain(value) for value in feature.attributes()] for feature in layer.getFeatures()]
    return pd.DataFrame(values, columns=layer.fields().names()).drop(columns="fid", errors="ignore")


def legend(output):
    layer = reopen(output)  # its renderer dies with it
    return [item.label() for item in layer.renderer().legendSymbolItems()]


def drawn(layer, *, playing=False):
    """For each row, whether the style gives it a symbol."""
    view = QgsMapSettings()
    if playing:
        view.setIsTemporal(True)
        view.setTemporalRange(QgsDateTimeRange(QDateTime(2000, 1, 1, 0, 0), QDateTime(2100, 1, 1, 0, 0)))
    context, renderer, found = QgsRenderContext(), layer.renderer().clone(), []
    context.expressionContext().appendScope(QgsExpressionContextUtils.mapSettingsScope(view))
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        found.append(bool(renderer.symbolsForFeature(feature, context)))
    renderer.stopRender(context)
    return found
