"""The parameters that say how the rows of a table become trips. Each is the QGIS parameter of that name."""

import json
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

from ..checks import Number
from ..errors import InputError
from ..gtfs.feed import FeedSource
from ..reading.ids import as_text
from ..reading.squares import Extent
from ..reading.table import Source

UNITS = ("rider", "trip", "rider-day", "rider-week")
NO_CARD_RULES = ("leave out", "count")
Values: TypeAlias = str | Sequence[str | int]  # a list, a JSON array as text, or values with commas between them


class TripOptions(TypedDict, total=False):
    """None is the same as leaving an option out. docs/records.md explains them."""

    time_field: str | None
    destination_field: str | None
    keep_fields: Sequence[str]
    names: bool
    name_field: str | None
    # Who is protected
    unit: str
    no_card_ids: Values | None
    no_card: str
    # Places that are no stops
    zones: Source | None
    zone_id_field: str | None
    segments: Source | None
    segment_id_field: str | None
    cell_size: Number | None
    extent: Extent | None
    # Trips that have coordinates and no stop ids
    origin_x_field: str | None
    origin_y_field: str | None
    destination_x_field: str | None
    destination_y_field: str | None
    trip_crs: str | None
    max_distance: Number | None
    # Entries and exits in rows of their own
    tap_field: str | None
    entry_values: Values | None
    exit_values: Values | None
    pair_field: str | None
    max_trip_minutes: Number | None
    # Inferred destinations, journeys and travel times: see docs/methods.md
    infer_destinations: bool
    gtfs: FeedSource | None
    routes: Source | None
    route_field: str | None
    route_id_field: str | None
    transfer_minutes: Number | None
    end_time_field: str | None
    # Categories
    group_field: str | None
    group_values: Values | None


def value_list(parameter: str, values: Values | None) -> list[str]:
    """Clean texts, in the order given."""
    if isinstance(values, str):
        try:
            values = json.loads(values, parse_float=str) if values.lstrip().startswith("[") else values.split(",")
        except ValueError:
            raise InputError(f'{parameter} must be a list such as bus, rail or ["bus", "rail"].') from None
    return [text for text in map(as_text, () if values is None else values) if text]
