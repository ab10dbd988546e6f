"""What TIDES and GTFS-ride tables mean beyond their columns."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ..progress import SILENT, Progress
from .ids import text_codes
from .table import Table

_BOARDING_ACTIONS = ("enter", "transfer entrance")


def has_visits(table: Table) -> bool:
    """Whether each row is one vehicle's call at a stop: TIDES stop_visits or GTFS-ride board_alight."""
    signatures = (("trip_id_performed", "trip_stop_sequence"), ("trip_id", "stop_sequence", "record_use"))
    return any(all(map(table.find, names)) for names in signatures)


def tap_chunks(
    table: Table, fields: Iterable[str | None], log: list[str], progress: Progress = SILENT
) -> Iterator[pd.DataFrame]:
    """Chunks of fare records. In TIDES fare_transactions, top-ups, exits and the like are no boardings."""
    action = table.find("fare_action") if table.find("transaction_id") else None
    others = 0
    for chunk in table.chunks([*fields, action], progress):
        if action:
            codes, actions = text_codes(chunk[action])
            boarding = np.array([text.lower() in _BOARDING_ACTIONS for text in actions])[codes]
            others += int(np.count_nonzero(~boarding))
            chunk = chunk[boarding]
        yield chunk
    if others:
        log.append(f"{others:,} transactions were left out: their fare_action is not Enter or Transfer entrance.")
