"""Runs each (algorithm, parameters) of standard input twice as a background task, and prints whether it worked.

The main thread opens each output, as a dialog does. The tasks' thread then ends, as it does when a person pauses. A
third word says whether all outputs so far can still be projected.
"""

import json
import os
import sys

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop

import transit_privacy

application = QgsApplication([], False)
application.initQgis()
application.taskManager().threadPool().setMaxThreadCount(1)  # the same thread every time
plugin = transit_privacy.classFactory(None)
plugin.initProcessing()
layers = []
for name, parameters in json.load(sys.stdin):
    for _ in range(2):
        context, feedback, loop = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
        algorithm = application.processingRegistry().algorithmById(f"transitprivacy:{name}")
        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        task.executed.connect(lambda worked, results, loop=loop: (print(worked, flush=True), loop.quit()))
        application.taskManager().addTask(task)
        loop.exec()
        print(feedback.textLog(), file=sys.stderr)
        context.temporaryLayerStore().removeAllMapLayers()
    if parameters["OUTPUT"].endswith(".gpkg"):
        layers.append(QgsVectorLayer(parameters["OUTPUT"]))
    application.taskManager().threadPool().waitForDone()
    print(all(each.crs().toWkt(Qgis.CrsWktVariant.Wkt1Esri) for each in layers if each.isSpatial()), flush=True)
os._exit(0)
