"""QGIS layers and files as the core's tables."""
