"""The layer of zones: squares of the map grid, whose size changes with what the noisy data supports."""

import numpy as np
import pandas as pd

from ..estimate.estimate import Figures
from ..reading.cells import Cells
from ..result import Layer
from .cells import zone_outlines
from .estimation.hierarchy import Hierarchy
from .rows import ROW, GroupedRows, Rows, with_counts
from .settings import Settings


class ZoneRows:
    def __init__(self, cells: Cells, hierarchy: Hierarchy, settings: Settings) -> None:
        self._cells, self._hierarchy, self._settings = cells, hierarchy, settings
        self._rows = {level: Rows(len(hierarchy.members[level]), settings) for level in range(1, hierarchy.top + 1)}
        self.grouped: list[GroupedRows] = []  # once it is finished

    @property
    def written(self) -> int:
        return sum(rows.written for rows in self._rows.values())

    def update(self, tick: int, level: int, zones: Figures | None) -> None:
        for own_level, rows in self._rows.items():
            rows.update(tick, zones if own_level == level else None)

    def finish(self, tick: int) -> Layer:
        """`zone_id`, `zone_km` (its square's side; NULL for all cells together), `cells`, the counts, `per_cell`."""
        hierarchy, parts = self._hierarchy, [(_table([], [], []), np.zeros(0, object), np.zeros(0, ROW))]
        for level, builder in self._rows.items():
            rows = builder.finish(tick)
            zones, again = np.unique(rows["unit"], return_inverse=True)
            if zones.size:
                self.grouped.append((hierarchy.zone_of[level], rows))
                km = hierarchy.sides[level] / 1000 if level < hierarchy.top else np.nan
                prefix = "all" if np.isnan(km) else f"{km:g}km"
                table = _table([f"{prefix}-{zone + 1}" for zone in zones], km, hierarchy.members[level][zones])
                parts.append(
                    (table.iloc[again], zone_outlines(self._cells, hierarchy.zone_of[level], zones)[again], rows)
                )
        tables, shapes, all_rows = zip(*parts, strict=True)
        places = Layer(pd.concat(tables, ignore_index=True), np.concatenate(shapes), self._cells.crs, 2)
        layer = with_counts(places, np.concatenate(all_rows), self._settings)
        layer.table["per_cell"] = (layer.table["noisy_count"] / layer.table["cells"]).round(4)
        return layer


def _table(ids: list[str], km: object, cells: object) -> pd.DataFrame:
    table = pd.DataFrame({"zone_id": ids, "zone_km": km, "cells": cells})
    return table.astype({"zone_id": object, "zone_km": float, "cells": np.int64})
