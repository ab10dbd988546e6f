"""The data dictionary, as the page and the PDF show it."""

from .descriptor import field_type
from .tables import Table

HEADINGS = ("Field", "Type", "Meaning")
_MANY_COUNTS = 3
_TYPES = {
    "boolean": "true or false",
    "integer": "whole number",
    "number": "number",
    "datetime": "date and time",
    "string": "text",
}


def dictionary(table: Table) -> list[tuple[str, str, str]]:
    """A row under HEADINGS for each field. Where there are many counts, their fields are described once for all."""
    counted = table.counted_fields()
    names = list(counted.values()) if len(counted) >= _MANY_COUNTS else []
    means = " The statement says over how many days each is a mean." * any(map(table.mean_note, counted))
    rows: dict[str, tuple[str, str, str]] = {}
    for number, field in enumerate(table.csv_fields()):
        label, text = field.name, field.description + " In the CSV file only." * (number >= len(table.rows.columns))
        if field.name in table.list_fields:
            text += " In the GeoPackage only. A look-up table has the same, with a row for each id."
        if name := next((name for name in names if text.startswith(f"For {name}. ")), None):
            label, text = "…" + label.removeprefix(name), text.removeprefix(f"For {name}. ")
            if field.name in counted:
                text = text.removesuffix(table.mean_note(field.name))
                text = f"One field for each of {', '.join(names)}. {text}{means}"
        rows.setdefault(label, (label, _TYPES[field_type(field)], text))
    return list(rows.values())


def row_count(table: Table) -> str:
    return f"{len(table.rows):,} row{'s' * (len(table.rows) != 1)}"
