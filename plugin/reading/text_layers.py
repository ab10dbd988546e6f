"""A delimited text layer's own settings, which its URI holds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pandas as pd
from qgis.core import QgsCoordinateReferenceSystem, QgsVectorLayer
from qgis.PyQt.QtCore import QUrl, QUrlQuery

from ...core.errors import InputError
from ...core.reading.base import Coordinates, Table
from ...core.reading.delimited import Dialect, codec_name
from ...core.reading.files import open_path
from ...core.reading.numbers import DecimalMark
from .paths import file_of
from .stray_quotes import QgisLines
from .values import crs_text, plain

_NEED_QGIS = ("wktField", "xyDms", "skipEmptyFields")  # a plain read of the file cannot honour these


class TextLayer:
    def __init__(self, uri: str) -> None:
        self._url = QUrl.fromEncoded(uri.encode())
        self.path = file_of("delimitedtext", uri)
        self._settings = dict(QUrlQuery(self._url).queryItems(QUrl.ComponentFormattingOption.FullyDecoded))
        self.subset: str = self._settings.get("subset", "")
        self.crs = crs_text(QgsCoordinateReferenceSystem(self._settings.get("crs", "")))

    def table(self, crs: str | None, encoding: str | None) -> Table | None:
        """The whole file, or None where only QGIS can read it as the settings say."""
        setting = self._settings.get
        delimiter, quote = setting("delimiter", "").replace("\\t", "\t"), setting("quote", '"')
        has_points = "xField" in self._settings and setting("geomType") != "none"
        if (
            self.path is None
            or setting("type", "csv").lower() != "csv"
            or any(map(self._is_on, _NEED_QGIS))
            or max(len(delimiter), len(quote)) > 1
            or not delimiter.isascii()
            or setting("escape", '"') != quote
            or (has_points and not crs)
        ):
            return None
        dialect = Dialect(
            encoding or setting("encoding"),
            delimiter or None,
            quote,
            int(setting("skipLines") or 0),
            has_header="useHeader" not in self._settings or self._is_on("useHeader"),
        )
        table = open_path(self.path, dialect)
        if mark := self.decimal_mark():
            table.set_decimal_mark(mark)
        if has_points:
            table.coordinates = Coordinates(setting("xField"), setting("yField"), crs)
        return table

    def decimal_mark(self) -> DecimalMark | None:
        return DecimalMark("comma", is_fixed=True) if self._settings.get("decimalPoint") == "," else None

    def check(self) -> bool:
        """Refuses a file in which one row would make QGIS lose others. True if each line is surely one row."""
        setting = self._settings.get
        if self.path is None:
            return False
        if self._is_on("wktField") and not setting("geomType"):
            kinds = [
                kind for kind in ("point", "line", "polygon") if self.load(["subset"], geomType=kind).featureCount()
            ]
            if len(kinds) > 1:
                raise InputError(
                    f"{self.path.name} has {'s and '.join(kinds)}s, and QGIS keeps only the kind that comes first. "
                    "Load it again, and choose its geometry type."
                )
        delimiters = setting("delimiter", ",").replace("\\t", "\t")
        quotes, escapes = setting("quote", '"'), setting("escape", '"')
        if setting("type", "csv").lower() != "csv":
            quotes = escapes = ""
        with self.path.open(encoding=codec_name(setting("encoding") or "UTF-8"), errors="replace", newline="") as file:
            return QgisLines(self.path.name, file, delimiters, quotes, escapes).check(int(setting("skipLines") or 0))

    def texts_by_feature(self, names: list[str]) -> pd.DataFrame:
        layer = self.load(["field", "detectTypes", "subset"], detectTypes="no")
        rows = {feature.id(): [plain(feature[name]) for name in names] for feature in layer.getFeatures()}
        return pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)

    def _is_on(self, key: str) -> bool:
        value = self._settings.get(key, "no")
        return key in self._settings if key == "wktField" else not value.lower().startswith("n")

    def load(self, without: Iterable[str] = (), **settings: Any) -> QgsVectorLayer:
        """A layer of our own, which is in no project."""
        url, query = QUrl(self._url), QUrlQuery(self._url)
        for key in without:
            query.removeAllQueryItems(key)
        for key, value in settings.items():
            query.addQueryItem(key, value)
        url.setQuery(query)
        return QgsVectorLayer(bytes(url.toEncoded()).decode(), self.path.name if self.path else "", "delimitedtext")
