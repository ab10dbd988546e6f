"""Reads an earlier published release of the same cells, for a stream to start from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.cells import Cells
from ..reading.ids import texts
from ..report.dates import current_facts
from ..result import Release
from .estimation.pattern import Pattern
from .settings import Settings

_LEAST_MATCHED = 0.9  # of the earlier traffic
_ANYWHERE = 0.005  # of the traffic is spread over all cells, since one that had none may have some today
_ROUNDING = 0.5  # minutes; a stream's model has whole ones


@dataclass(frozen=True)
class EarlierRelease:
    """The layer "model" of a stream or of road traffic, and the `facts` of its statement's JSON file."""

    model: pd.DataFrame | None
    facts: Mapping[str, Any]


def checked(earlier: object) -> EarlierRelease:
    """Refuses all but a published release. True data would reach the outputs without noise."""
    if isinstance(earlier, Release):
        model = earlier.layers.get("model")
        earlier = EarlierRelease(model.table if model else None, earlier.statement.to_dict())
    if not isinstance(earlier, EarlierRelease) or earlier.facts.get("publishable") is not True:
        raise InputError("EARLIER must be a release that was published: its values reach the outputs without noise.")
    return earlier


def pattern_of(earlier: EarlierRelease, cells: Cells, settings: Settings) -> Pattern:
    model, facts = earlier.model, current_facts(earlier.facts)
    if settings.measure != "positions" or not settings.estimate:
        raise InputError("EARLIER helps to estimate the people in each cell. It needs MEASURE=positions and ESTIMATE.")
    if model is None or "vehicle_minutes" not in model:
        raise InputError(
            "EARLIER has no model of traffic. Choose a release of Privatize road traffic or of a stream, and keep "
            "its model (OUTPUT_MODEL) where that run wrote it."
        )
    _refuse_later(facts["period"], pd.Timestamp(facts["period_end"]), settings)
    minutes = model.groupby(model.columns[0], observed=True)["vehicle_minutes"].sum().clip(lower=0)
    found = pd.Index(cells.places.id_texts).get_indexer(texts(minutes.index.to_series()))
    by_cell = np.bincount(found[found >= 0], minutes.to_numpy(float)[found >= 0], len(cells))
    if not minutes.sum() > 0:
        raise InputError("EARLIER shows no traffic at all, so there is nothing to start from. Leave it empty.")
    numbered = cells.places.numbered  # such ids are the same in any layer
    if by_cell.sum() < _LEAST_MATCHED * minutes.sum() or (numbered and facts.get("cells") != len(cells)):
        raise InputError("EARLIER was made for other cells. Use the same CELLS and CELL_ID_FIELD as its run did.")
    scale = facts.get("segment_noise")
    noise = np.inf if scale is None else np.hypot(2**0.5 * scale, _ROUNDING) / by_cell.sum()
    person = (model["end_time"].max() - model["start_time"].min()) / pd.Timedelta(minutes=1) / by_cell.sum()
    return Pattern.published((1 - _ANYWHERE) * by_cell / by_cell.sum() + _ANYWHERE / len(cells), noise, person)


def _refuse_later(period: str, end: pd.Timestamp, settings: Settings) -> None:
    _, earlier = settings.clock.period(None, end if settings.clock.zone else end.tz_localize(None))
    if earlier.last > settings.start:
        raise InputError(
            f"EARLIER runs {period}, which is past START. A stream uses only what came before each time step."
        )
