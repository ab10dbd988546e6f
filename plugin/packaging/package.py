"""Makes the package of a release. It reads the published layers alone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsProcessingContext

from ...core.packaging.contents import DESCRIPTOR, DOCUMENTS, PAGE, PDF, PROJECT, STATEMENT, Contents
from ...core.packaging.descriptor import write_descriptor
from ...core.packaging.page import page
from ...core.packaging.tables import FORMATS, Table
from ...core.packaging.text_formats import write_csv, write_geojson
from ...core.progress import Progress
from ..layer_tree import opening, with_shapes
from ..layers import opened
from ..manifest import checksum
from ..writing.content import Content, statement_text
from ..writing.delivery import Delivery
from ..writing.destinations import Destination, file_at, parameter_of
from ..writing.drafts import draft_folder
from ..writing.files import flush
from ..writing.styling import apply_style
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
    paths = {DESCRIPTOR, *DOCUMENTS, *(table.path(suffix) for table in tables for suffix in FORMATS)}
    check_free(folder, contents.run, paths)
    titles = {table.key: table.text.title for table in tables}
    content = replace(content, titles=titles, statement=statement_text(contents.statement))
    with writing_to(folder), draft_folder(folder.parent) as draft:
        places = {parameter_of(table.key): file_at(draft / table.path("gpkg")) for table in tables}
        delivery = Delivery(content, places | {"STATEMENT": Destination("document", draft / STATEMENT)}, context)
        delivery.write(progress.part(0, 0.25))
        _write_text_formats(tables, draft, progress.part(0.25, 0.5))
        contents = _write_project_and_draw(contents, delivery, draft, progress.part(0.5, 0.85))
        write_report(contents, draft / PDF)
        progress(0.95)
        (draft / PAGE).write_text(page(contents, draft), encoding="utf-8")
        write_descriptor(contents, draft, checksum)
        flush(draft)
        progress(1)
        check_free(folder, contents.run, paths)
        move_in(draft, folder)


def _write_text_formats(tables: Sequence[Table], draft: Path, progress: Progress) -> None:
    for number, table in enumerate(tables):
        part = progress.part(number / len(tables), (number + 1) / len(tables))
        write_csv(table, draft / table.path("csv"), part.part(0, 0.4))
        write_geojson(table, draft / table.path("geojson"), part.part(0.4, 1))


def _write_project_and_draw(contents: Contents, delivery: Delivery, draft: Path, progress: Progress) -> Contents:
    """Returns the contents with their maps."""
    outputs = {parameter_of(table.key): table.path("gpkg") for table in contents.tables}
    with ExitStack() as stack:
        layers, transforms = {}, offline_transforms(contents.tables)
        for table, name in zip(contents.tables, outputs, strict=True):
            layer = layers[table.key] = stack.enter_context(opened(delivery.layers[name].source))
            layer.setName(table.text.title)
            layer.setTransformContext(transforms)
            apply_style(layer, delivery.content, delivery.manifests[name], outputs)
        content = delivery.content
        shown = [layers[key] for key in opening(content, with_shapes(content, layers))]
        write_project(
            list(layers.values()), shown, content.layers.values(), contents.statement.heading, draft / PROJECT
        )
        return replace(contents, maps=draw_maps(contents.tables, layers, progress))
