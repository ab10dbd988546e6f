"""The file formats that hold a result whole, and that can be read back to check it."""

# By suffix, in the order that the dialogs offer them. A QGIS build may lack some.
SUFFIXES = (
    *(".gpkg", ".shp", ".csv", ".geojson", ".fgb", ".xlsx", ".ods", ".parquet", ".gdb", ".kml", ".gml"),
    *(".dbf", ".geojsonl", ".geojsons", ".arrow", ".sqlite"),
)
SHEETS = (".xlsx", ".ods")
SHEET_ROWS = 1_048_575  # under the header, in Excel and in LibreOffice
TEXT_BYTES = {".shp": 254, ".dbf": 254, ".xlsx": 32_767, ".ods": 32_767}  # the most that one value can have
