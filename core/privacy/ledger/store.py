"""The ledger's file: an append-only SQLite database. docs/formats.md describes the format."""

import hashlib
import hmac
import json
import os
import sqlite3
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ...errors import BudgetError

FORMAT_VERSION = 3
_APPLICATION_ID = 0x54504C47  # "TPLG"
_ENDLESS = 2**62
SMALL = 1000  # a ledger with fewer entries is verified at every run, and keeps no summary
_TABLES = ("secret", "entries", "fingerprints")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE secret (key BLOB NOT NULL);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, population TEXT NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, body TEXT NOT NULL, checksum TEXT NOT NULL
);
CREATE INDEX entries_by_period ON entries (kind, population, last, first);
CREATE TABLE fingerprints (fingerprint TEXT NOT NULL, entry INTEGER NOT NULL REFERENCES entries);
CREATE INDEX fingerprints_by_value ON fingerprints (fingerprint, entry);
""" + "".join(
    f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} BEGIN SELECT RAISE(ABORT, 'append-only'); END;"
    for table in _TABLES
    for verb in ("update", "delete")
)

_UNINDEXED = """
SELECT count(*) FROM entries AS entry WHERE id BETWEEN ? AND ? AND NOT EXISTS (
    SELECT 1 FROM entries INDEXED BY entries_by_period
    WHERE (kind, population, last, first, id) = (entry.kind, entry.population, entry.last, entry.first, entry.id)
)"""


def default_path() -> Path:
    """TRANSIT_PRIVACY_LEDGER, else a file in the user's data folder."""
    return Path(os.environ.get("TRANSIT_PRIVACY_LEDGER") or _own_path())


def _own_path() -> Path:
    folders = {"win32": ("APPDATA", "AppData/Roaming"), "darwin": ("", "Library/Application Support")}
    variable, usual = folders.get(sys.platform, ("XDG_DATA_HOME", ".local/share"))
    return Path(os.environ.get(variable) or Path.home() / usual) / "transit-privacy" / "ledger.sqlite"


@dataclass(frozen=True)
class Entry:
    id: int
    kind: str  # "release", "ceiling" or "unpublished"
    population: str
    body: dict[str, Any]


class Store:
    """The ledger within one transaction."""

    def __init__(self, database: sqlite3.Connection, *, verify: bool) -> None:
        self.database = database
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise sqlite3.DatabaseError("it is empty, or not a Transit Privacy ledger")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise BudgetError("The ledger was written by a later Transit Privacy. Upgrade the plugin.")
        self.count: int = database.execute("SELECT coalesce(max(id), 0) FROM entries").fetchone()[0]
        # Reading the whole file at every batch would slow a live feed as its ledger grows.
        if verify or self.count < SMALL:
            self.check(whole=True)
        (self._key,) = database.execute("SELECT max(key) FROM secret").fetchone()
        if not isinstance(self._key, bytes):
            raise sqlite3.DatabaseError("its key is missing")

    def check(self, *, whole: bool = False) -> None:
        """That no entry is missing, and that SQLite finds no fault in the fingerprints, or in the `whole` file."""
        complete = self.database.execute("SELECT count(*) FROM entries").fetchone() == (self.count,)
        pragma = "PRAGMA integrity_check" + "(fingerprints)" * (not whole)
        if not complete or self.database.execute(pragma).fetchone() != ("ok",):
            raise sqlite3.DatabaseError("entries are missing or corrupt")

    def numbered(self, first: int, last: int) -> list[Entry]:
        """Entries `first` to `last`. Each must be there, and in the index by which the others are found."""
        rows = self.database.execute("SELECT * FROM entries WHERE id BETWEEN ? AND ?", (first, last))
        entries = [self._verified(row) for row in sorted(rows)]
        if len(entries) != last - first + 1 or self.database.execute(_UNINDEXED, (first, last)).fetchone() != (0,):
            raise sqlite3.DatabaseError("entries are missing or corrupt")
        return entries

    def entry(self, number: int) -> Entry:
        return self.numbered(number, number)[0]

    def checksum_of(self, number: int) -> object:
        """It tells this ledger from a copy that went another way before that entry."""
        return self.database.execute("SELECT checksum FROM entries WHERE id = ?", (number,)).fetchone()

    def has(self, kind: str, population: str) -> bool:
        query = "SELECT 1 FROM entries WHERE kind = ? AND population = ? LIMIT 1"
        return self.database.execute(query, (kind, population)).fetchone() is not None

    def releases_after(self, number: int) -> Iterator[Entry]:
        query = "SELECT * FROM entries NOT INDEXED WHERE id > ? AND kind = 'release'"
        return map(self._verified, self.database.execute(query, (number,)))

    def releases_ending(self, population: str, after: float, until: float) -> list[Entry]:
        """Those whose period ends in (after, until], oldest first."""
        query = "SELECT * FROM entries WHERE kind = 'release' AND population = ? AND last > ? AND last <= ?"
        rows = self.database.execute(query, (population, min(after, _ENDLESS - 1), until))
        return [self._verified(row) for row in sorted(rows)]

    def entries(
        self, kind: str, population: str | None = None, first: float = -_ENDLESS, last: float = _ENDLESS
    ) -> list[Entry]:
        """Entries of one kind, oldest first; those of a population that overlap [first, last), if given."""
        if population is None:
            rows = self.database.execute("SELECT * FROM entries WHERE kind = ?", (kind,))
        else:
            query = "SELECT * FROM entries WHERE kind = ? AND population = ? AND last > ? AND first < ?"
            rows = self.database.execute(query, (kind, population, first, last))
        return [self._verified(row) for row in sorted(rows)]

    def entries_of_data(self, digests: Iterable[bytes]) -> list[Entry]:
        query = "SELECT entries.* FROM fingerprints JOIN entries ON id = entry WHERE fingerprint = ?"
        rows = {row for digest in digests for row in self.database.execute(query, (self.keyed(digest),))}
        return [self._verified(row) for row in sorted(rows)]

    def append(
        self,
        kind: str,
        population: str,
        body: dict[str, Any],
        span: tuple[float, float] = (-_ENDLESS, _ENDLESS),
        digests: Iterable[bytes] = (),
    ) -> int:
        self.count += 1
        # Entries of earlier formats stay as they are. The mark keeps an earlier plugin from misreading the new ones.
        self.database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        text = json.dumps({"recorded": datetime.now(timezone.utc).isoformat(timespec="seconds"), **body})
        row = (self.count, kind, population, max(span[0], -_ENDLESS), min(span[1], _ENDLESS), text)
        self.database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, self._checksum(row)))
        self.database.executemany(
            "INSERT INTO fingerprints VALUES (?, ?)",
            [(self.keyed(digest), self.count) for digest in digests],
        )
        return self.count

    def _verified(self, row: tuple[Any, ...]) -> Entry:
        if self._checksum(row[:-1]) != row[-1]:
            raise sqlite3.DatabaseError(f"entry {row[0]} has been altered")
        return Entry(row[0], row[1], row[2], json.loads(row[5]))

    def _checksum(self, row: tuple[Any, ...]) -> str:
        return self.keyed(json.dumps(row, default=repr).encode())

    def keyed(self, content: bytes) -> str:
        return hmac.new(self._key, content, hashlib.sha256).hexdigest()


@contextmanager
def transaction(path: Path, *, verify: bool = False) -> Iterator[Store]:
    """Holds the ledger against all other processes, and commits only if the block ends without an error."""
    try:
        if not path.exists():
            _create(path)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE")
            yield Store(database, verify=verify)
            database.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise BudgetError(f"The ledger {path} cannot be written ({error}), so nothing is released.") from None
    except sqlite3.DatabaseError as error:
        raise BudgetError(
            f"The ledger {path} is damaged ({error}), so nothing is released. Restore it from a backup; "
            "a new ledger would forget what has been spent."
        ) from None


@contextmanager
def scratch_copy(path: Path) -> Iterator[Store]:
    """The ledger as it is now, in a file that SQLite deletes. Other runs wait only while it is copied."""
    with closing(sqlite3.connect("", isolation_level=None)) as scratch:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.backup(scratch)
        yield Store(scratch, verify=False)


def _create(path: Path) -> None:
    """Puts a whole ledger in place or none, so that an empty file always means damage."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Made in the folder itself, the file inherits the folder's access rules on Windows.
    draft = path.with_name(f".{path.name}-{uuid.uuid4().hex}")
    try:
        draft.touch(0o600)
        if path != _own_path():  # whoever can write to a team's folder can write to its ledger
            with suppress(PermissionError):  # some shares have no modes
                draft.chmod(path.parent.stat().st_mode & 0o666 & ~_readers_only(path.parent))
                if hasattr(os, "chown"):
                    os.chown(draft, -1, path.parent.stat().st_gid)
        with closing(sqlite3.connect(draft, isolation_level=None)) as database:
            database.executescript("BEGIN;" + _SCHEMA)
            database.execute("INSERT INTO secret VALUES (?)", (os.urandom(32),))
            database.execute("COMMIT")
        with suppress(FileExistsError):  # another process won the race
            _place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _readers_only(folder: Path) -> int:
    """The read permissions of the group and of others, where they cannot write to the folder: the ledger is private."""
    return ~(folder.stat().st_mode << 1) & 0o044


def _place(draft: Path, path: Path) -> None:
    """Gives the draft its name, unless a file has it. Many shares have no hard links."""
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:
        with path.open("xb") as file:
            file.write(draft.read_bytes())
        with suppress(PermissionError):
            path.chmod(draft.stat().st_mode)
