"""Layers that a background run opens and closes, while the main thread handles its events."""

from threading import Event

from qgis.core import QgsApplication
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QThread

from transit_privacy.plugin.layers import opened


def test_closing_a_layer_does_not_invalidate_the_next():
    lost, handled = [], Event()

    class Worker(QThread):
        def run(self):
            for _ in range(50):
                with opened("Point", "memory") as layer:
                    parts = layer.dataProvider(), layer.temporalProperties(), layer.styleManager()
                    for _ in range(2):  # so that one whole round of events lies in between
                        handled.clear()
                        handled.wait()
                    lost.append(any(map(sip.isdeleted, parts)))

    worker = Worker()
    worker.start()
    while not worker.wait(2):
        QgsApplication.processEvents()
        handled.set()
    assert lost == [False] * 50
