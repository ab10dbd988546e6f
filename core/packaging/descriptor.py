"""datapackage.json, by version 1 of the Frictionless Data Package standard, which portals read most widely."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..report.dates import period_bounds
from .contents import DESCRIPTOR, DOCUMENTS, Contents, Download
from .tables import Field
from .text_formats import csv_name

_OWN_KEY = "transit_privacy"
_TYPES = {"b": "boolean", "i": "integer", "u": "integer", "f": "number", "M": "datetime"}
_MEDIA_TYPES = {
    "css": "text/css",
    "csv": "text/csv",
    "geojson": "application/geo+json",
    "gpkg": "application/geopackage+sqlite3",
    "html": "text/html",
    "js": "text/javascript",
    "json": "application/json",
    "pdf": "application/pdf",
    "qgs": "application/x-qgis-project",
    "txt": "text/plain",
}


def write_descriptor(contents: Contents, folder: Path, checksum: Callable[[Path], str]) -> None:
    """Describes the other files, which must be in `folder`. `checksum` gives a file's SHA-256."""

    def resource(download: Download) -> dict[str, Any]:
        file, inner = folder / download.path, Path(download.path.removesuffix(".zip"))
        suffix = inner.suffix[1:]
        title = f"{download.title} ({download.format})" if download.format else download.title
        named = {"name": f"{inner.stem}-{suffix}", "path": download.path, "title": title}
        kind = {"format": suffix, "mediatype": _MEDIA_TYPES[suffix]}
        kind |= {"compression": "zip"} if file.suffix == ".zip" else {}
        return {**named, **kind, "bytes": file.stat().st_size, "hash": f"sha256:{checksum(file)}", **_about(download)}

    statement = contents.statement
    files = [download for downloads in contents.downloads.values() for download in downloads]
    files += [*(Download(path, title) for path, title in DOCUMENTS.items()), *contents.page_files]
    package: dict[str, Any] = {
        "profile": "data-package",
        "name": _slug(statement.heading) or _slug(statement.title),
        "id": contents.run,
        "title": statement.heading,
        "description": "\n\n".join([*contents.paragraphs(), *statement.plain_sentences().values()]),
        "created": f"{statement.made_on.isoformat()}T00:00:00Z",
    }
    if statement.publisher:
        package["contributors"] = [{"title": statement.publisher, "role": "publisher"}]
    if contents.license:
        package["licenses"] = [_license(contents.license)]
    if period := period_bounds(statement.period):
        package["temporal"] = {"start": period[0].isoformat(), "end": period[1].isoformat()}
    package["resources"] = [resource(download) for download in files]
    package[_OWN_KEY] = {"checksum": _checksum(package)}
    (folder / DESCRIPTOR).write_text(json.dumps(package, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_descriptor(folder: Path) -> dict[str, Any] | None:
    """None unless the folder has a descriptor that Transit Privacy wrote."""
    try:
        package = json.loads((folder / DESCRIPTOR).read_bytes())
    except (OSError, ValueError):
        return None
    return package if isinstance(package, dict) and _OWN_KEY in package else None


def is_unchanged(package: dict[str, Any]) -> bool:
    return bool(package[_OWN_KEY] == {"checksum": _checksum(package)})


def _checksum(package: dict[str, Any]) -> str:
    described = {key: value for key, value in package.items() if key != _OWN_KEY}
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def _about(download: Download) -> dict[str, Any]:
    described = {"description": download.description} if download.description else {}
    if not download.fields:
        return described
    schema = {"fields": [_field(field) for field in download.fields], "missingValues": [""]}
    dialect = {"delimiter": ",", "doubleQuote": True, "skipInitialSpace": False}
    tabular = {"profile": "tabular-data-resource", "encoding": "utf-8", "dialect": dialect, "schema": schema}
    return described | tabular


def _field(field: Field) -> dict[str, str]:
    kind = field_type(field)
    pattern = {"format": "any"} if kind == "datetime" else {}  # the default allows UTC alone
    return {"name": csv_name(field), "type": kind, **pattern, "description": field.description}


def field_type(field: Field) -> str:
    return _TYPES.get(field.values.dtype.kind, "string")


def _license(text: str) -> dict[str, str]:
    """The standard wants an id or an address, so a licence in words is also given as an id."""
    if re.fullmatch(r"https?://\S+", text):
        return {"path": text}
    return {"name": text} if re.fullmatch(r"[A-Za-z0-9._-]+", text) else {"name": _slug(text) or "other", "title": text}


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))
