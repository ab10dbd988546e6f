"""The kinds of file, by the ends of their names. The plugin's provider loads this, so it imports no library."""

from pathlib import PurePosixPath

TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
SHEETS = (".xlsx", ".xlsm", ".ods")
LAYERS = (
    ".gpkg",
    ".shp",
    ".parquet",
    ".geoparquet",
    ".feather",
    ".fgb",
    ".geojson",
    ".sqlite",
    ".gml",
    ".kml",
    ".gpx",
    ".gdb",
)
# In a folder or zip these may hold rows too, so they cannot be passed over as a note or a side file is.
UNREAD = (
    ".zip",
    ".gz",
    ".7z",
    ".rar",
    ".tar",
    ".tgz",
    ".bz2",
    ".xz",
    ".zst",
    ".xls",
    ".part",
    ".crdownload",
    ".filepart",
)


def suffix_of(name: str) -> str:
    """In lower case. That of packed text has both parts: .csv.gz."""
    return next((end for end in TEXT if name.lower().endswith(end)), PurePosixPath(name.lower()).suffix)
