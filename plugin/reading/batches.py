"""A layer's features, to their end. When a file or a connection breaks off, QGIS's features just stop."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from osgeo import gdal
from qgis.core import Qgis, QgsApplication, QgsFeature
from qgis.PyQt.QtCore import Qt

from ...core.errors import InputError
from .snapshot import Snapshot

_BATCH_ROWS = 20_000
_LOG_SIGNALS = ("messageReceived", "messageReceivedWithFormat")  # of QGIS 3, and of QGIS 4


def batches(layer: Snapshot, names: list[str], *, with_geometry: bool) -> Iterator[list[QgsFeature]]:
    """At least one. A server's rows are counted first, since the log may say nothing of a lost connection."""
    expected, done = len(feature_ids(layer)) if layer.is_remote else 0, 0
    for batch in _watched(layer, names, with_geometry=with_geometry):
        done += len(batch)
        yield batch
    if done < expected or (layer.is_remote and not done and layer.has_lost_its_rows()):
        raise InputError(
            f"{layer.name} cannot be read to its end: it stopped after {done:,} rows. The connection was lost, or "
            "rows were deleted. Load the layer again."
        )


def feature_ids(layer: Snapshot) -> list[int]:
    """Of the rows that the layer's filter, the selection and the expression pick."""
    return [feature.id() for batch in _watched(layer, [], with_geometry=False) for feature in batch]


def _watched(layer: Snapshot, names: list[str], *, with_geometry: bool) -> Iterator[list[QgsFeature]]:
    with _problems() as in_opening:  # among them that a connection was made again, which does no harm
        features = layer.features(names, with_geometry=with_geometry)
    while True:
        with _problems() as problems:
            batch = list(islice(features, _BATCH_ROWS))
        if problems or (in_opening and not batch):
            raise InputError(f"{layer.name} cannot be read to its end: {(problems or in_opening)[0].strip()}")
        yield batch
        if len(batch) < _BATCH_ROWS:
            return
        in_opening = []


@contextmanager
def _problems() -> Iterator[list[str]]:
    """What QGIS's log and GDAL say in this thread."""
    problems: list[str] = []
    thread = threading.get_ident()

    def logged(message: str, _tag: str, level: Qgis.MessageLevel, *_format: object) -> None:
        is_problem = level in (Qgis.MessageLevel.Warning, Qgis.MessageLevel.Critical) and "NOTICE" not in message
        if is_problem and threading.get_ident() == thread:
            problems.append(message)

    def raised(level: int, _number: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            problems.append(message)

    log = QgsApplication.messageLog()
    signals = [getattr(log, name) for name in _LOG_SIGNALS if hasattr(log, name)]
    connections = [signal.connect(logged, Qt.ConnectionType.DirectConnection) for signal in signals]
    gdal.PushErrorHandler(raised)
    try:
        yield problems
    finally:
        gdal.PopErrorHandler()
        for signal, connection in zip(signals, connections, strict=True):
            signal.disconnect(connection)
