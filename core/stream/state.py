"""The file that carries a live feed from one run to the next. docs/formats.md describes its format."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import InputError
from ..privacy.presence import Positions
from .arrays import Saved, flattened, nested
from .mechanism.feed import CACHE_VERSION, Feed

FORMAT_VERSION = 2
_NOTICE = "PRIVATE: do not publish. Transit Privacy stream state, which holds true counts and positions."


@dataclass
class FeedState:
    """A feed, and for a replay the instant of its next tick, its settings and the fixes still held."""

    feed: Feed
    next_instant: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    held: Positions = field(default_factory=Positions)
    cache: Saved = field(default_factory=dict)  # of the layers
    withdrawn: list[int] = field(default_factory=list)  # ledger entries of the feed that it is known to be free of

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file whole or not at all."""
        header = {"notice": _NOTICE, "version": FORMAT_VERSION, "next": self.next_instant, "settings": self.settings}
        header["withdrawn"] = self.withdrawn
        held = {"people": self.held.people, "cells": self.held.cells, "ages": self.held.ages}
        arrays: dict[str, Any] = flattened(
            {"PRIVATE": json.dumps(header), "feed": self.feed.state(), "held": held, "cache": self.cache}
        )
        with _draft(Path(path)) as (draft, file):
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
            file.close()  # Windows does not move an open file
            draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FeedState":
        with Path(path).open("rb") as file:
            try:
                with np.load(file, allow_pickle=False) as archive:
                    header, arrays = json.loads(archive["PRIVATE"].item()), dict(archive)
                if header["version"] <= FORMAT_VERSION:
                    if header["version"] == 1:
                        arrays = {_renamed(name): array for name, array in arrays.items()}
                    saved = nested(arrays)
                    held = Positions(saved["held"]["people"], saved["held"]["cells"], saved["held"]["ages"])
                    usable = saved["feed"].get("cache", {}).get("version") == CACHE_VERSION
                    feed, cache = Feed.restore(flattened(saved["feed"])), saved.get("cache", {}) if usable else {}
                    return cls(feed, header["next"], header["settings"], held, cache, header.get("withdrawn", []))
            except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
                raise InputError(
                    f"{path} is damaged, or is not a stream's state. Move it away to start the feed afresh: the "
                    "ledger still keeps the window, and knows which time steps are out."
                ) from None
        raise InputError(f"{path} was written by a later Transit Privacy. Upgrade the plugin.")


def _renamed(name: str) -> str:
    """Version 1 has the tick and the pools under other names. Its cache is not read."""
    return name.replace("feed._meter._pools.", "pools/").replace("feed/feed.", "feed/").replace(".", "/")


def require_writable(path: Path) -> None:
    """Refuses a place where the state could not be saved, while nothing has been spent yet."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _draft(path):
            if path.exists():
                path.open("r+b").close()
                path.replace(path)  # fails on Windows while another program has the file open
    except OSError as error:
        raise InputError(f"STATE cannot be saved as {path}: {error.strerror}. Nothing was spent.") from None


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file beside `path`, which is removed unless it is moved.

    Only its owner can read it, except on Windows, where it has the folder's permissions. `tempfile` would not do:
    there its folders shut out the account of a scheduled task, and it retries without end in a read-only folder.
    """
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            yield draft, file
        finally:
            try:
                file.close()
            finally:
                draft.unlink(missing_ok=True)
