"""Looks at the maps of a package."""

import base64
import re

import numpy as np
from qgis.PyQt.QtGui import QImage


def maps_of(page):
    """The pictures of the package's page, as [row, column] of colours."""
    found = re.findall(r'<figure class="map">.*?base64,([^"]+)', page.read_text(encoding="utf-8"), re.S)
    images = [QImage.fromData(base64.b64decode(text)).convertToFormat(QImage.Format.Format_RGB32) for text in found]
    return [np.frombuffer(i.constBits().asstring(i.sizeInBytes()), np.uint32).reshape(i.height(), -1) for i in images]


def filled_share(picture):
    """The share of the picture that the box around all ink covers, above the scale bar. It is near 0 for one dot."""
    rows, columns = np.nonzero(picture[:-80] != picture[0, 0])
    return np.ptp(rows) * np.ptp(columns) / picture.size if len(rows) else 0.0
