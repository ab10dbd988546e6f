from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsProcessingOutputFile,
    QgsProcessingOutputHtml,
    QgsProcessingParameterFolderDestination,
)

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..parameters import common
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Inputs, Log, Progress


class Algorithm(TransitAlgorithm):
    ID = "packagerelease"
    TAGS = "open data portal upload export datapackage frictionless pdf report geojson csv"
    MANUAL_PAGE = "packaging"
    SHOWN = "INPUT TITLE PUBLISHER DESCRIPTION LICENSE CONTEXT OUTPUT"

    def displayName(self) -> str:
        return tr("Package a release")

    def declare(self) -> list[p.Parameter]:
        folder = QgsProcessingParameterFolderDestination("OUTPUT", tr("Package (a folder to upload)"))
        folder.setHelp(tr("A new or empty folder. All that it then holds may be published."))
        own_words = tr("Your own words about the data, such as its source and whom to ask.")
        return [
            common.release(tr("The main output of a release. Its other layers are found from it.")),
            *common.title_and_publisher(),
            p.text("DESCRIPTION", tr("Description"), own_words),
            p.text("LICENSE", tr("Licence"), tr("Its id, such as CC-BY-4.0, or its name or web address.")),
            p.layers(
                "CONTEXT",
                tr("Public layers to find one's way by"),
                tr(
                    "Such as streets, districts or landmarks. Their shapes and names are published as they are. Left "
                    "empty, the release's own roads or routes are used."
                ),
            ),
            p.text(
                "BASE_MAP",
                tr("Online base map"),
                tr("The address of XYZ tiles that a visitor can switch on, or none. Left empty, it is OpenStreetMap."),
            ),
            p.text("BASE_MAP_CREDIT", tr("Credit for the base map"), tr("As its provider asks you to show it.")),
            folder,
        ]

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm(configuration)
        self.addOutput(QgsProcessingOutputHtml("PAGE", tr("The package's page")))
        self.addOutput(QgsProcessingOutputFile("PDF", tr("The package's PDF")))

    def produce(self, inputs: Inputs, progress: Progress, log: Log) -> tuple[None, dict[str, Any]]:
        from ...core.packaging.contents import PAGE, PDF, Contents
        from ...core.packaging.context import own_context, read_context
        from ...core.packaging.tables import Table
        from ..packaging.explorer import base_map, has_library
        from ..packaging.package import write_package
        from ..writing.content import content_of_release

        progress(0)
        release, folder = inputs["INPUT"], Path(inputs["OUTPUT"]).resolve()
        statement = release.publishable_statement().titled(*inputs.title_and_publisher())
        content = content_of_release(release, self.provider().algorithm(release.algorithm).style)
        tables = [
            Table(release.algorithm, key, layer, statement, release.figures, layers=content.layers)
            for key, layer in content.layers.items()
        ]
        description, license_ = ((inputs[name] or "").strip() for name in ("DESCRIPTION", "LICENSE"))
        context = [part for table in inputs["CONTEXT"] or () for part in read_context(table)] or own_context(tables)
        tiles = base_map(inputs["BASE_MAP"], inputs["BASE_MAP_CREDIT"])
        contents = Contents(statement, release.run, tables, description, license_, context, tiles)
        write_package(content, contents, folder, inputs.context, progress)
        for line in release.warnings:
            log.warn(line)
        if not statement.publisher:
            log.warn(tr("The package names no publisher. Give one, and run again with the same folder."))
        if not has_library():
            log.warn(
                tr("This copy of the plugin lacks Leaflet, so the page has only pictures. Install it from its ZIP.")
            )
        for file in (file for file in sorted(folder.rglob("*")) if file.stat().st_size > 10_000_000):
            log.warn(tr("{} has over 10 MB, which is more than some portals take.").format(file.name))
        if any(len(table.shapes[0]) and not table.layer.crs for table in tables):
            log.warn(tr("The release has no CRS, so only its GeoPackages have positions."))
        return None, {"OUTPUT": str(folder), "PAGE": str(folder / PAGE), "PDF": str(folder / PDF)}
