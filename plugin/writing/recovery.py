"""Keeps a release that could not be written. Its budget is spent, and drawing the noise again would spend more."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from qgis.core import QgsApplication, QgsMessageLog, QgsProcessingContext, QgsProcessingException
from qgis.PyQt.QtCore import QDir

from ...core.errors import TransitPrivacyError
from ...core.progress import SILENT, Progress
from .content import Content
from .delivery import Delivery
from .destinations import companion_of, file_at, parameter_of

_FOLDER = "unwritten-releases"
_WAIT_MINUTES, _RETRY_SECONDS = 10, 15


def lasting_folders(content: Content, ledger: Path) -> list[Path]:
    """New folders, the best first. None is in Processing's temporary folder, which QGIS deletes when it exits."""
    name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{content.run[:6]}"
    own = [parent / _FOLDER / name for parent in (ledger.parent, Path(QgsApplication.qgisSettingsDirPath()))]
    return [*dict.fromkeys(own), Path(QDir.tempPath()) / f"transit-privacy-release-{name}"]


def keep(content: Content, keys: list[str], folders: list[Path], context: QgsProcessingContext) -> Path | None:
    """Writes the layers `keys` and the statement in the first folder that takes them. Returns the main layer's file."""
    for folder in folders:
        main = file_at(folder / "release.gpkg")
        places = {parameter_of(key): companion_of(main, key) for key in keys}
        places |= {"OUTPUT": main, "STATEMENT": companion_of(main, "statement", ".html")}
        for attempt in (content, replace(content, style=lambda canvas: None)):  # the style may be what failed
            try:
                Delivery(attempt, places, context).write(SILENT)
            except Exception as error:
                QgsMessageLog.logMessage(f"The release cannot be kept in {folder}: {error}", "Transit Privacy")
                if isinstance(error, OSError):
                    break
            else:
                return main.path
        with suppress(OSError):
            folder.rmdir()
    return None


def wait_for_room(attempt: Callable[[], Path | None], progress: Progress, warn: Callable[[str], None]) -> Path | None:
    """On a computer with one disk, only the user can make room. Until then, the release is in memory alone."""
    warn(
        "The release cannot be saved anywhere, and its ε is spent. Free some disk space now. This run tries again "
        f"for {_WAIT_MINUTES} minutes, or until you cancel it."
    )
    last = time.monotonic()
    end = last + 60 * _WAIT_MINUTES
    while time.monotonic() < end and not progress.cancelled():
        time.sleep(0.2)
        if time.monotonic() - last > _RETRY_SECONDS:
            if kept := attempt():
                return kept
            last = time.monotonic()
    return None


def cause(error: Exception, folder: Path) -> str:
    """GDAL's words for a full disk are often about something else."""
    expected = isinstance(error, (OSError, TransitPrivacyError, QgsProcessingException))
    text = f"Writing failed: {(str(error) if expected else repr(error)).rstrip('.')}."
    if isinstance(error, OSError) and folder.is_dir():
        text += f" The disk has {shutil.disk_usage(folder).free / 1e6:,.1f} MB free."
    return text


def what_was_spent(content: Content) -> str:
    epsilon = content.figures.get("epsilon_spent")
    return f"This release has spent ε = {float(epsilon):g}, and stays on record." if epsilon else ""


def advice(kept: Path | None) -> str:
    if kept is None:
        return (
            "The result is not kept. If nobody saw it, mark the run as never published in Manage privacy ledger "
            "before you run it again."
        )
    return (
        f"The result is kept in {kept}. Do not run this algorithm again. Run Write a release again "
        "(transitprivacy:writerelease) with that file as INPUT: it draws no new noise, and spends nothing."
    )
