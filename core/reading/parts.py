"""Like files as one table: agencies keep their taps in a file for each day."""

from collections.abc import Collection, Iterable, Sequence

from ..errors import InputError
from .base import GEOMETRY, Chunks, Table, fold
from .faults import Faults
from .numbers import DecimalMark


class PartedTable(Table):
    """The rows of all `parts`, numbered through. The parts must all have the fields that are used, in any order."""

    def __init__(self, name: str, parts: Sequence[Table]) -> None:
        self.name, self._parts = name, parts
        self._take_schema()

    def _take_schema(self) -> None:
        first = self._parts[0]
        self.columns, self.has_geometry, self.crs = list(first.columns), first.has_geometry, first.crs
        for part in self._parts[1:]:
            known = set(map(fold, self.columns))
            self.columns += [name for name in part.columns if fold(name) not in known]
        self.row_key = first.row_key
        self.decimal, self.has_only_points = first.decimal, all(part.has_only_points for part in self._parts)

    def expect(self, names: Iterable[str | None]) -> None:
        names = list(names)
        for part in self._parts:
            part.expect(names)
        self._take_schema()

    def set_decimal_mark(self, mark: DecimalMark) -> None:
        for part in self._parts:
            part.set_decimal_mark(mark)
        self._take_schema()

    def drop_empty_parts(self) -> None:
        self._parts = [part for part in self._parts if part.columns] or self._parts[:1]
        self._take_schema()

    def find(self, *names: str) -> str | None:
        """A field that only some parts have is refused. Passing over it could change what their rows mean."""
        found = super().find(*names)
        if found and (lacking := [part for part in self._parts if not part.find(found)]):
            having = next(part for part in self._parts if part not in lacking)
            raise self._unlike(having, lacking[0], f"their fields: only the first has {found!r}")
        return found

    def field(self, name: str) -> str:
        self._refuse_unlike()
        return super().field(name)

    def _refuse_unlike(self) -> None:
        for part in self._parts:
            part.find()  # an empty file says that it is one
        first = self._parts[0]
        for part in self._parts[1:]:
            unnamed = all(name.startswith("field_") for name in [*first.columns, *part.columns])
            differences = {
                "their number of fields": unnamed and len(part.columns) != len(first.columns),
                "their geometry or its CRS": (part.has_geometry, part.crs) != (first.has_geometry, first.crs),
                "their decimal mark (set DECIMAL_MARK)": part.decimal.usual != first.decimal.usual,
            }
            if difference := next((text for text, differs in differences.items() if differs), None):
                raise self._unlike(first, part, difference)

    def _unlike(self, one: Table, other: Table, difference: str) -> InputError:
        return InputError(
            f"{self.name} is read as one table, but {one.name} and {other.name} differ in {difference}. "
            "Keep only like files in it, or pick one file."
        )

    def _chunks(self, fields: list[str], numeric: Collection[str], faults: Faults | None) -> Chunks:
        self._refuse_unlike()
        before = 0
        for done, part in enumerate(self._parts):
            names = {name if name == GEOMETRY else part.field(name): name for name in fields}
            rows = 0
            try:
                for chunk, share in part._chunks(list(names), [n for n in names if names[n] in numeric], faults):
                    rows = max(rows, chunk.index[-1]) if len(chunk) else rows
                    chunk = chunk.rename(columns=names).set_axis(chunk.index + before)
                    yield chunk, (done + min(share, 1)) / len(self._parts)
            except InputError as error:
                raise InputError(str(error) if part.name in str(error) else f"{part.name}: {error}") from None
            before += rows
