"""What a job returns. Public and private parts are separate types, so neither passes for the other."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .report.model import Diagnostics, Statement


@dataclass(frozen=True)
class Layer:
    """Rows with, optionally, a shapely geometry (or None) each. `crs` is text that PROJ reads.

    Not a GeoDataFrame, because one that has a CRS calls pyproj: see `geo.projection`.
    """

    table: pd.DataFrame
    geometry: np.ndarray | None = None
    crs: str | None = None
    dimensions: int = 0  # 1 for lines and 2 for polygons, where there may be no row to tell it by

    def take(self, rows: np.ndarray) -> "Layer":
        """The rows at these positions, numbered afresh."""
        geometry = None if self.geometry is None else self.geometry[rows]
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True), geometry=geometry)

    def to_frame(self) -> pd.DataFrame:
        """A GeoDataFrame, or a DataFrame where there is no geometry."""
        if self.geometry is None:
            return self.table.copy()
        import geopandas

        return geopandas.GeoDataFrame(self.table.copy(), geometry=self.geometry, crs=self.crs)


@dataclass(frozen=True)
class Private:
    """What was learnt from the true data. The report is built only when it is asked for."""

    diagnostics: Callable[[], Diagnostics]
    log: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Public:
    """All of a release that may be published. Styles and views get this, and nothing else."""

    layers: dict[str, Layer]  # the main one is "output"
    statement: Statement
    figures: dict[str, Any]
    algorithm: str = ""  # its id in QGIS, where the release can be summarized or repeated
    settings: dict[str, Any] = field(default_factory=dict)  # what `same_as` takes over
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Release:
    public: Public
    private: Private

    @property
    def layers(self) -> dict[str, Layer]:
        return self.public.layers

    @property
    def statement(self) -> Statement:
        return self.public.statement

    @property
    def figures(self) -> dict[str, Any]:
        return self.public.figures

    @property
    def files(self) -> dict[str, bytes]:
        return self.public.files

    @property
    def output(self) -> pd.DataFrame:
        return self.layers["output"].to_frame()

    def titled(self, title: str | None = None, publisher: str | None = None) -> "Release":
        """The same release, whose statement opens with the data set's title and its publisher."""
        return replace(self, public=replace(self.public, statement=self.statement.titled(title, publisher)))


@dataclass(frozen=True)
class Analysis:
    """Nothing here is for publication: its layers and figures may show true data."""

    layers: dict[str, Layer]
    figures: dict[str, Any]
    private: Private
    files: dict[str, bytes] = field(default_factory=dict)
    statement: ClassVar[None] = None

    @property
    def output(self) -> pd.DataFrame:
        return self.layers["output"].to_frame()


Result = Release | Analysis
