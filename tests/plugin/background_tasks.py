"""Runs each (algorithm, parameters) of standard input twice as a background task, and prints whether it worked."""

import json
import os
import sys

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop

import transit_privacy

application = QgsApplication([], False)
application.initQgis()
application.taskManager().threadPool().setMaxThreadCount(1)  # the same thread every time
plugin = transit_privacy.classFactory(None)
plugin.initProcessing()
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
os._exit(0)
