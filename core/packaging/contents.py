"""All that a package shows. Its page, its PDF and its descriptor are made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..report.model import Section, Statement
from .context import Context
from .sheets import Entry
from .tables import Field, Table

PAGE, PDF, PROJECT, DESCRIPTOR = "index.html", "report.pdf", "project.qgs", "datapackage.json"
STATEMENT = "statement.html"
DOCUMENTS = {
    PAGE: "The maps, the downloads and the statement, as a page that opens offline",
    PDF: "The maps, the data dictionary and the statement, for printing",
    PROJECT: "A QGIS project of the layers, with their styles. It needs the folder data beside it",
    STATEMENT: "The privacy statement",
    "statement.json": "The privacy statement, for programs",
}
ABOUT_FORMATS = (
    "The formats of a layer have the same numbers. The CSV file has the rows, and the GeoJSON file has each place's "
    "shape once. The GeoPackage has both, and the map's style. A very large layer has none, and large files are zipped."
)


class Download(NamedTuple):
    """A file of the package. Only a CSV file has `fields`."""

    path: str
    title: str
    format: str = ""
    description: str = ""
    fields: Sequence[Field] = ()


class BaseMap(NamedTuple):
    """Online tiles, which the page asks for only once a visitor switches them on."""

    address: str
    credit: str


class LegendEntry(NamedTuple):
    label: str
    png: bytes


@dataclass(frozen=True)
class Map:
    title: str
    caption: str
    png: bytes
    legend: Sequence[LegendEntry]
    table: Section | None


@dataclass(frozen=True)
class Contents:
    """`run` is the release's random id. The publisher wrote the `description` and chose the `license`."""

    statement: Statement
    run: str
    tables: Sequence[Table]
    description: str = ""
    license: str = ""
    context: Sequence[Context] = ()
    base_map: BaseMap | None = None
    entries: Sequence[Entry] = ()
    maps: Sequence[Map] = ()
    downloads: Mapping[str, Sequence[Download]] = field(default_factory=dict)  # by the key of the layer
    page_files: Sequence[Download] = ()

    def particulars(self) -> dict[str, str]:
        license_ = {"Licence": self.license} if self.license else {}
        return self.statement.particulars() | license_ | {"Release": short_id(self.run)}

    def paragraphs(self) -> list[str]:
        return [line.strip() for line in self.description.splitlines() if line.strip()]


def short_id(run: str) -> str:
    """By which an approval memo and a package can be matched."""
    return run[:8]
