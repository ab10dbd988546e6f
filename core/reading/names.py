"""The names of places. They are published without noise, so they come from a public list, never from records."""

import re
from collections.abc import Collection

from .table import Table, fold

NAME = "name"  # the field in every published layer
_USUAL = (
    NAME,
    r"((bus_?)?stop|station|zone|district|street|st|road|segment|full)_?name",
    r"(stop|station)_?desc(r|ri|ription)?|street|nombre|nome?|naam",
)


def usual_name(fields: Collection[str]) -> str | None:
    """The one of `fields` that most likely holds names."""
    return next((field for pattern in _USUAL for field in fields if re.fullmatch(pattern, fold(field))), None)


def name_field(table: Table, picked: str | None = None) -> str | None:
    return table.field(picked) if picked else usual_name(table.columns)
