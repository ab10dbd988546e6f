"""Proves every destination before any budget is spent, by writing one row in the way that the result will be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
import shapely

from ...core.errors import InputError
from ...core.progress import SILENT
from ...core.result import Layer
from ..inputs import Inputs
from .conflicts import refuse_occupied, refuse_shared_files, refuse_side_files, true_fields
from .copying import write_file
from .databases import try_database
from .destinations import Destination
from .drafts import draft_folder
from .files import check_replaceable, flush
from .geopackage import add_table, check_writable
from .occupants import is_vacant


class Proof:
    """Making one refuses the run unless every output can be written without harm."""

    def __init__(self, inputs: Inputs, places: dict[str, Destination], algorithm: str) -> None:
        self._algorithm, self._true_fields = algorithm, true_fields(inputs)
        self._public = inputs.makes_release
        self._places = {name: p for name, p in places.items() if p.kind == "database" or not p.temporary}
        refuse_shared_files(inputs, self._places)
        self.warnings = self.check_occupants()
        for name, place in self._places.items():
            with _naming(name, place):
                _try_writing(name, place)

    def check_occupants(self, final: Mapping[str, Destination] | None = None) -> list[str]:
        """To be repeated before the outputs are moved into place, since a run can be long. Returns warnings.

        `final` has the places of the layers by then. One that is too large for its format has moved.
        """
        warnings = set()
        moved = [(n, p) for n, p in (final or {}).items() if n in self._places and p.table != self._places[n].table]
        for name, place in [*self._places.items(), *moved]:
            with _naming(name, place):
                if place.kind in ("file", "document"):
                    check_replaceable(place.path)
                unknown = refuse_occupied(name, place, self._algorithm, public=self._public, true=self._true_fields)
            if unknown and self._public:
                warnings.add(
                    f"{place.path.name} also holds {', '.join(unknown)}. Publish the file only if those are public too."
                )
        return sorted(warnings)


@contextmanager
def _naming(name: str, place: Destination) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name} cannot be written to {place}: {str(error.strerror or error).rstrip('.')}.") from None


def _try_writing(name: str, place: Destination) -> None:
    if place.kind == "database":
        try_database(place)
        return
    row = Layer(pd.DataFrame({"count": [1]}), shapely.points([[0, 0]]), "EPSG:4326")
    with draft_folder(place.path.parent) as folder:
        draft = folder / place.path.name
        if place.kind == "document":
            draft.touch()
        elif place.kind == "file":
            write_file(row, draft, place.table, SILENT)
            styles = [] if place.table else [draft.with_suffix(suffix).name for suffix in (".qml", ".qmd")]
            refuse_side_files(name, place, [*(file.name for file in folder.iterdir()), *styles])
        else:
            write_file(row, folder / ".row.gpkg", "row", SILENT)
            add_table(folder / ".row.gpkg", draft, str(place.table))
            if not is_vacant(place.path):
                check_writable(place.path)
        flush(folder)
