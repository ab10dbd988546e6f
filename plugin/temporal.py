"""Sets the desktop's Temporal Controller to a release's period and step, and shows the release's local time."""

from __future__ import annotations

import json
from functools import cache
from typing import TYPE_CHECKING

import pandas as pd
from qgis import utils
from qgis.core import Qgis, QgsDateTimeRange, QgsInterval
from qgis.PyQt.QtCore import QDateTime, Qt, QTimer
from qgis.PyQt.QtWidgets import QLabel

from ..core.packaging.levels import busiest_moment
from ..core.publishing.kinds import ALGORITHMS, kind_of
from ..core.report.dates import day_in_words
from .resources import tr
from .styles.stream import leading_layer

if TYPE_CHECKING:
    from .writing.content import Content

_UNITS = ((Qgis.TemporalUnit.Days, 86_400), (Qgis.TemporalUnit.Hours, 3600), (Qgis.TemporalUnit.Minutes, 60))


def set_temporal_controller(content: Content) -> None:
    """Call it before the layers are loaded. It starts no animation, which would hide the layers of other periods."""
    timed = [layer.table for layer in content.layers.values() if "end_time" in layer.table and len(layer.table)]
    if utils.iface is None or content.statement is None or content.algorithm not in ALGORITHMS or not timed:
        return
    times = pd.concat([table[["start_time", "end_time"]] for table in timed]).dropna()
    if times.empty or not pd.api.types.is_datetime64_any_dtype(times["start_time"]):
        return
    start, end = times["start_time"].min(), times["end_time"].max()
    step, opening = (times["end_time"] - times["start_time"]).mode()[0].total_seconds(), start
    if kind_of(content.algorithm).levels:
        step, rows = (
            json.loads(content.statement.json)["step_seconds"],
            content.layers.get(leading_layer(content.layers)),
        )
        if rows and len(rows.table):
            opening = busiest_moment(rows.table, rows.table["noisy_count"].to_numpy(), are_sums=False)
    canvas = utils.iface.mapCanvas()
    if (controller := canvas.temporalController()) is None:  # a canvas in another program than the desktop
        return

    def apply() -> None:
        unit, seconds = next((each for each in _UNITS if not step % each[1]), (Qgis.TemporalUnit.Seconds, 1))
        controller.setTemporalExtents(QgsDateTimeRange(_as_stored(start), _as_stored(end)))
        controller.setFrameDuration(QgsInterval(step / seconds, unit))
        controller.setCurrentFrameNumber(int((opening - start).total_seconds() // step))
        _clock().show_for(start, end)

    def after_loading() -> None:
        canvas.layersChanged.disconnect(after_loading)
        QTimer.singleShot(0, apply)  # the controller first takes the range of a project's first layer with times

    canvas.layersChanged.connect(after_loading)


def _as_stored(moment: pd.Timestamp) -> QDateTime:
    """QGIS compares dates and hours and ignores their zones. A time that has a zone is stored in UTC."""
    stored = moment.tz_convert(None) if moment.tz else moment
    return QDateTime.fromString(f"{stored:%Y-%m-%dT%H:%M:%S}Z", Qt.DateFormat.ISODate)


class _Clock(QLabel):
    """A label on the map, while the map's time lies in the period of the latest release."""

    def __init__(self) -> None:
        super().__init__(utils.iface.mapCanvas())
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setStyleSheet("background: white; color: black; padding: 4px; font-weight: bold")
        self.move(8, 48)  # below the message bar
        self.parent().temporalRangeChanged.connect(self._update)

    def show_for(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        self._start, self._end = start, end
        self._update()

    def _update(self) -> None:
        begin, zone = self.parent().temporalRange().begin(), self._start.tz
        moment = pd.Timestamp(begin.toString("yyyy-MM-dd HH:mm:ss") or None)
        if zone:
            moment = moment.tz_localize("UTC").tz_convert(zone)
        self.setVisible(shown := bool(self._start <= moment < self._end))
        if shown:
            self.setText(tr("{0}, {1:%H:%M} local time").format(day_in_words(moment), moment))
            self.adjustSize()


@cache
def _clock() -> _Clock:
    """Python must keep its half of the label, or the label stops."""
    return _Clock()
