"""Icons, help and translatable text."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

RESOURCES = Path(__file__).parent.parent / "resources"


def tr(text: str) -> str:
    """`@default` is the context that Qt's extraction tools give to a free function."""
    return QCoreApplication.translate("@default", text)


def icon(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def help_text(name: str) -> str:
    """QGIS makes a paragraph of each line, so the file's paragraphs are joined into lines."""
    text = (RESOURCES / "help" / f"{name}.html").read_text(encoding="utf-8")
    return "\n".join(" ".join(paragraph.split()) for paragraph in text.split("\n\n"))
