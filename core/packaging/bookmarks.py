"""Gives a PDF that Qt wrote a language and bookmarks. Qt cannot, and QGIS has no library that can.

They are appended as an incremental update, which leaves the file's own bytes as they are.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_PAGE_HEIGHT = 842  # A4, in points


class Bookmark(NamedTuple):
    title: str
    page: int  # from 0
    depth: float  # below the top of the page, in points


def add_bookmarks(path: Path, bookmarks: Sequence[Bookmark], language: str) -> None:
    content = path.read_bytes()
    text = content.decode("latin-1")
    trailer = _last(r"trailer\s*<<(.*?)>>\s*startxref", text)
    root, outline = int(_last(r"/Root (\d+)", trailer)), int(_last(r"/Size (\d+)", trailer))
    catalog = _last(rf"\n{root} 0 obj\s*<<(.*?)>>\s*endobj", text)
    pages = re.findall(r"\d+ 0 R", _last(r"/Type /Pages\s*/Kids\s*\[(.*?)\]", text))

    first, last = outline + 1, outline + len(bookmarks)
    objects = {root: f"{catalog}/Lang ({language}) /ViewerPreferences << /DisplayDocTitle true >>"}
    if bookmarks:
        objects[root] += f" /Outlines {outline} 0 R /PageMode /UseOutlines"
        objects[outline] = f"/Type /Outlines /First {first} 0 R /Last {last} 0 R /Count {len(bookmarks)}"
    for number, (title, page, depth) in enumerate(bookmarks, first):
        place = f"[{pages[page]} /XYZ null {_PAGE_HEIGHT - depth:.0f} null]"
        objects[number] = f"/Title <FEFF{title.encode('utf-16-be').hex()}> /Parent {outline} 0 R /Dest {place}"
        objects[number] += f" /Prev {number - 1} 0 R" if number > first else ""
        objects[number] += f" /Next {number + 1} 0 R" if number < last else ""

    update, index = "\n", "xref\n0 1\n0000000000 65535 f \n"
    for number, entries in objects.items():
        index += f"{number} 1\n{len(content) + len(update):010} 00000 n \n"
        update += f"{number} 0 obj\n<< {entries} >>\nendobj\n"
    trailer = re.sub(r"/Size \d+", f"/Size {max(outline - 1, *objects) + 1}", trailer)
    previous = _last(r"startxref\s*(\d+)", text)
    end = f"trailer\n<<{trailer} /Prev {previous} >>\nstartxref\n{len(content) + len(update)}\n%%EOF\n"
    path.write_bytes(content + (update + index + end).encode("latin-1"))


def _last(pattern: str, text: str) -> str:
    return str(re.findall(pattern, text, re.DOTALL)[-1])
