"""The QGIS side: parameters, layers and styles around the core."""
