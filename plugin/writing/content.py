"""What a run has to write, in a form that does not depend on where it goes."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from qgis.core import QgsProcessingAlgorithm

from ...core.publishing.kinds import ALGORITHMS, kind_of
from ...core.report.model import Statement
from ...core.report.stored import store
from ...core.result import Layer, Result
from ..checksums import checksum_of_values
from ..inputs import Inputs
from ..manifest import Column, Location, Manifest, StatementText
from ..reading.releases import WrittenRelease
from ..styles.canvas import Canvas
from .destinations import key_of

# Fields, layers and files name the inputs. Free text can hold anything, such as card ids, so it is public only by name.
_PUBLIC_TYPES = ("number", "boolean", "enum", "datetime")
_PUBLIC_TEXT = ("TIME_ZONE", "TIME_FORMAT", "POLICY")
_BOOKKEEPING = ("EARLIER_UNPUBLISHED", "ASK_DAYS")


@dataclass(frozen=True)
class Content:
    """With a `statement` it is a release, and all of it but the `diagnostics` is public."""

    algorithm: str
    layers: dict[str, Layer]
    figures: dict[str, Any]
    titles: dict[str, str]  # of the layers, by key
    style: Callable[[Canvas], None]
    statement: StatementText | None
    settings: dict[str, Any]
    diagnostics: Callable[[], str] | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    run: str = field(default_factory=lambda: secrets.token_hex(16))

    def is_modelled(self, key: str) -> bool:
        return self.algorithm in ALGORITHMS and kind_of(self.algorithm).layer(key).modelled

    def manifest(self, key: str, stored_names: dict[str, list[str]], locations: dict[str, Location]) -> Manifest:
        layer, public = self.layers[key], self.statement is not None
        main, table = key == "output", layer.table
        columns = [
            Column(name, first, str(table[name].dtype), more, checksum_of_values(table[name]) if public else None)
            for name, (first, *more) in stored_names.items()
        ]
        return Manifest(
            self.algorithm,
            key,
            public,
            self.run,
            title=self.titles.get(key, key),
            rows=len(table),
            columns=columns,
            dimensions=None if layer.geometry is None else layer.dimensions,
            crs=layer.crs,
            layers=locations if public else {},
            settings=self.settings if main else {},
            figures=dict(self.figures) if main else {},
            statement=self.statement if main else None,
        )


def content_of(result: Result, algorithm: QgsProcessingAlgorithm, settings: dict[str, Any]) -> Content:
    statement = result.statement
    return Content(
        algorithm.name(),
        result.layers,
        result.figures,
        {key_of(d.name()): d.description() for d in algorithm.destinationParameterDefinitions()},
        algorithm.style,
        statement_text(statement) if statement else None,
        settings,
        lambda: result.private.diagnostics().to_html(),
        result.files,
    )


def content_of_release(release: WrittenRelease, style: Callable[[Canvas], None]) -> Content:
    """An earlier release, to be written again."""
    layers = {key: layer.read() for key, layer in release.layers.items()}
    titles = {key: layer.manifest.title for key, layer in release.layers.items()}
    return Content(
        release.algorithm, layers, release.figures, titles, style, release.statement, release.settings, run=release.run
    )


def public_settings(inputs: Inputs) -> dict[str, Any]:
    algorithm, definitions = inputs.algorithm.name(), inputs.algorithm.parameterDefinitions()
    texts = (*_PUBLIC_TEXT, *(kind_of(algorithm).public_texts if algorithm in ALGORITHMS else ()))
    names = [d.name() for d in definitions if d.type() in _PUBLIC_TYPES or d.name() in texts]
    return {name: inputs[name] for name in names if name not in _BOOKKEEPING}


def statement_text(statement: Statement) -> StatementText:
    return StatementText(statement.to_html(), statement.to_json(), statement.to_text(), store(statement))
