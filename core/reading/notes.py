"""What a reader notes about its rows, for refusals and for the log. All of it is private.

Where copies of a reader each read a part of a table, their notes are added up, and the table is then judged whole.
"""

from collections import Counter
from typing import Any

import numpy as np


class Noting:
    noted: tuple[str, ...] = ()  # the attributes that reading changes

    def notes(self) -> dict[str, Any]:
        return {name: _notes(getattr(self, name)) for name in self.noted}

    def add_notes(self, notes: dict[str, Any]) -> None:
        """Takes in the notes of a copy that has read other rows. Raises if the two read their rows differently."""
        for name in self.noted:
            setattr(self, name, _added(getattr(self, name), notes[name]))


def _notes(value: Any) -> Any:
    if type(value) is dict:
        return {key: _notes(item) for key, item in value.items()}
    return value.notes() if isinstance(value, Noting) else value


def _added(ours: Any, theirs: Any) -> Any:
    match ours:
        case Noting():
            ours.add_notes(theirs)
            return ours
        case bool() | set():
            return ours | theirs
        case Counter() | int() | list() | np.ndarray():
            return ours + theirs
        case dict():
            return ours | {key: _added(ours[key], item) if key in ours else item for key, item in theirs.items()}
        case str() | None:
            return ours  # an example, of which the first is kept
    raise TypeError(f"Notes of the type {type(ours).__name__} cannot be added.")
