"""Fits names and long text into the limits of a shapefile or a spreadsheet, and loses nothing."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

_NAME_BYTES = 10


def short_names(names: Sequence[str]) -> list[str]:
    """Names that fit a shapefile and still differ: `boardings_noisy_count` becomes `boardin_nc`."""

    def cut(text: str, tail: str = "") -> str:
        return text.encode()[: _NAME_BYTES - len(tail.encode())].decode(errors="ignore") + tail

    plain = [cut(name).lower() for name in names]
    taken: dict[str, str] = {}
    for name in names:
        head, *rest = name.split("_")
        short = cut(name)
        if plain.count(short.lower()) > 1 and short != name:
            short = cut(head, "_" + "".join(word if word.isdecimal() else word[:1] for word in rest)[:6])
        numbered = (cut(short, f"_{n}") for n in range(2, len(names) + 2))
        short = next(candidate for candidate in (short, *numbered) if candidate.lower() not in taken)
        taken[short.lower()] = short
    return list(taken.values())


def with_text_split(table: pd.DataFrame, most_bytes: int) -> tuple[pd.DataFrame, list[str]]:
    """Text that is too long for one field goes on in further fields at the end, such as `stop_ids_2`.

    Also returns, for each field, the original field that it is a part of.
    """
    table, origins = table.copy(deep=False), list(table.columns)
    for name in [name for name in origins if table[name].dtype.kind == "O"]:
        texts = table[name].astype(object)
        pieces = {text: _pieces(text, most_bytes) for text in texts.dropna().unique() if isinstance(text, str)}
        count = max(map(len, pieces.values()), default=0)
        for number in range(count if count > 1 else 0):
            part = f"{name}_{number + 1}" if number else name
            while number and part in table:
                part += "_"
            table[part] = texts.map({text: cut[number] for text, cut in pieces.items() if number < len(cut)})
            origins += [name] * bool(number)
    return table, origins


def _pieces(text: str, most_bytes: int) -> list[str]:
    """No cut is next to a space, since a shapefile drops those at the ends of a value."""
    pieces = []
    while len(text.encode()) > most_bytes:
        most = len(text.encode()[:most_bytes].decode(errors="ignore"))
        cut = next((cut for cut in range(most, 0, -1) if " " not in text[cut - 1 : cut + 1]), most)
        pieces.append(text[:cut])
        text = text[cut:]
    return [*pieces, text]
