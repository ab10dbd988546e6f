"""Keeps QGIS's coordinate systems alive when a run's thread is done.

QGIS caches each CRS, and every layer in that CRS shares it. When the thread that first made a cached CRS ends, QGIS
destroys its PROJ object. The CRS still calls itself valid, but transforms from it then leave coordinates as they are.
Opening a layer is enough to make a CRS, and Qt ends a thread after 30 idle seconds.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsCoordinateTransform


def keep_task_threads() -> None:
    """Covers what QGIS itself opens in a task, as it does between the steps of a model."""
    QgsApplication.taskManager().threadPool().setExpiryTimeout(-1)


@contextmanager
def own_crs_cache() -> Iterator[None]:
    """The block gets no CRS whose thread has ended, and those that it makes stay whole if its own thread ends.

    Use it only with `keep_task_threads`: once the cache is empty, any task may be the first to make a CRS.
    """
    QgsCoordinateReferenceSystem.invalidateCache()
    QgsCoordinateTransform.invalidateCache()
    try:
        yield
    finally:
        QgsCoordinateReferenceSystem.invalidateCache()
