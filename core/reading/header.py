"""Finds the header among a sheet's first rows: people put titles and empty rows above it."""

from collections.abc import Sequence
from statistics import multimode

from ..errors import InputError

ROWS_TO_SEE = 60


def find_header(rows: Sequence[Sequence[str]], name: str) -> int:
    """The first row that is as full and as wide as the rows of data. A first column may lack a name."""
    filled = {n: [i for i, cell in enumerate(row) if cell.strip()] for n, row in enumerate(rows)}
    filled = {n: cells for n, cells in filled.items() if cells}
    if not filled:
        raise InputError(f"{name} is empty: it needs at least a row of field names.")
    body = list(filled.values())[len(filled) // 2 :]
    fullness = max(multimode(map(len, body)))
    width = max(multimode(cells[-1] for cells in body))
    return next(
        (n for n, cells in filled.items() if len(cells) + (cells[0] == 1) >= fullness and cells[-1] >= width),
        min(filled),
    )


def field_names(header: Sequence[str]) -> list[str]:
    return [cell.strip() or f"field_{position}" for position, cell in enumerate(header, 1)]
