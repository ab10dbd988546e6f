"""Makes the package of a release. It reads the published layers alone."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsProcessingContext

from ...core.packaging.contents import PAGE, PDF, PROJECT, STATEMENT, Contents, Download
from ...core.packaging.descriptor import write_descriptor
from ...core.packaging.downloads import write_downloads
from ...core.packaging.overview import busiest_time
from ...core.packaging.page import page
from ...core.packaging.sheets import entries_of
from ...core.packaging.tables import Table
from ...core.progress import SILENT, Progress
from ..layer_tree import opening, with_shapes
from ..layers import opened
from ..manifest import Column, Manifest, checksum
from ..writing.content import Content, statement_text
from ..writing.delivery import Delivery
from ..writing.destinations import Destination, file_at, parameter_of
from ..writing.drafts import draft_folder
from ..writing.files import flush
from ..writing.geopackage import write_geopackage
from ..writing.styling import apply_style
from .explorer import write_explorer
from .folder import check_free, move_in, writing_to
from .maps import draw_maps
from .printed_report import write_report
from .project import write_project
from .transforms import offline_transforms


def write_package(
    content: Content, contents: Contents, folder: Path, context: QgsProcessingContext, progress: Progress
) -> None:
    """`content` has the release's styles and settings. Nothing in `folder` changes until every file is ready."""
    tables = contents.tables
    check_free(folder, contents.run)
    titles = {table.key: table.text.title for table in tables}
    content = replace(content, titles=titles, statement=statement_text(contents.statement))
    with writing_to(folder), draft_folder(folder.parent) as draft:
        places = {parameter_of(t.key): file_at(draft / t.path("gpkg")) for t in tables if not t.is_large}
        delivery = Delivery(content, places | {"STATEMENT": Destination("document", draft / STATEMENT)}, context)
        delivery.write(progress.part(0, 0.25))
        contents = replace(contents, downloads=_write_downloads(contents, draft, progress.part(0.25, 0.5)))
        contents = replace(contents, entries=entries_of(tables))
        contents = _write_project_and_draw(contents, delivery, draft, progress.part(0.5, 0.85))
        contents = replace(contents, page_files=write_explorer(contents, draft))
        write_report(contents, draft / PDF)
        progress(0.95)
        (draft / PAGE).write_text(page(contents, draft), encoding="utf-8")
        write_descriptor(contents, draft, checksum)
        flush(draft)
        progress(1)
        check_free(folder, contents.run, draft)
        move_in(draft, folder)


def _write_downloads(contents: Contents, draft: Path, progress: Progress) -> dict[str, list[Download]]:
    found, count = {}, len(contents.tables)
    for number, table in enumerate(contents.tables):
        files = write_downloads(table, contents.tables, draft, progress.part(number / count, (number + 1) / count))
        stored = Download(table.path("gpkg"), table.text.title, "GeoPackage", table.text.description)
        found[table.key] = files if table.is_large else [files[0], stored, *files[1:]]
    return found


def _write_project_and_draw(contents: Contents, delivery: Delivery, draft: Path, progress: Progress) -> Contents:
    """Returns the contents with their maps."""
    outputs = {parameter_of(table.key): table.path("gpkg") for table in contents.tables}
    content, transforms = delivery.content, offline_transforms(contents.tables)
    with ExitStack() as stack:
        layers, scratch = {}, stack.enter_context(draft_folder(draft))
        for table, name in zip(contents.tables, outputs, strict=True):
            if not table.is_large:
                source, manifest = delivery.layers[name].source, delivery.manifests[name]
            elif len(table.shapes[0]):
                source, manifest = _stand_in(table, scratch)
            else:
                continue
            layer = layers[table.key] = stack.enter_context(opened(source))
            layer.setName(table.text.title)
            layer.setTransformContext(transforms)
            apply_style(layer, content, manifest, outputs)
            table.legend.update(manifest.legend)
        stored = {table.key: layers[table.key] for table in contents.tables if not table.is_large}
        shown = [stored[key] for key in opening(content, with_shapes(content, stored))]
        write_project(
            list(stored.values()), shown, content.layers.values(), contents.statement.heading, draft / PROJECT
        )
        return replace(contents, maps=draw_maps(contents, layers, progress))


def _stand_in(table: Table, folder: Path) -> tuple[str, Manifest]:
    """A file with those rows of a large layer that its picture shows."""
    busiest, path = busiest_time(table), folder / f"{table.key}.gpkg"
    write_geopackage((table.at(busiest[0]) if busiest else table).layer, path, "rows", SILENT, indexed=False)
    columns = [Column(str(name), str(name), str(values.dtype)) for name, values in table.rows.items()]
    return str(path), Manifest(table.algorithm, table.key, True, "", columns=columns)
