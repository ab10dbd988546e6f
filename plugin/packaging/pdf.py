"""Lays out blocks of text and pictures on the pages of a PDF, with Qt alone.

Qt's own page breaks cut table rows and part a heading from its text, so each block is placed whole here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from qgis.PyQt.QtCore import QByteArray, QMarginsF, QRectF
from qgis.PyQt.QtGui import (
    QColor,
    QFont,
    QImage,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
)
from qgis.PyQt.QtSvg import QSvgRenderer

from ...core.packaging.bookmarks import Bookmark, add_bookmarks

# Lengths are in pixels, at 96 to the inch. The paper is A4.
WIDTH, HEIGHT = 666, 985
_LEFT, _TOP = 64, 58
FAMILY = "Arial"
NAVY, MUTED, RULE, PALE = "#123a5a", "#5b6670", "#d5dadf", "#f1f6fa"


@dataclass(frozen=True)
class Block:
    """`draw` paints it with its top left corner at the origin. The `gap` above it is dropped at the top of a page."""

    height: float
    draw: Callable[[QPainter], None]
    gap: float = 0
    keep_with_next: bool = False
    bookmark: str = ""


def font(pixels: int) -> QFont:
    chosen = QFont(FAMILY)
    chosen.setStyleHint(QFont.StyleHint.SansSerif)
    chosen.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    chosen.setPixelSize(pixels)
    return chosen


def text(
    plain: str, size: int = 13, *, width: float = WIDTH, gap: float = 0, colour: str = "#1d2329", bold: bool = False
) -> Block:
    style = f"line-height: 115%; margin: 0; color: {colour}; font-weight: {700 if bold else 400}"
    document = QTextDocument()
    document.setDefaultFont(font(size))
    document.setUseDesignMetrics(True)
    document.setDocumentMargin(0)
    document.setHtml(f'<p style="{style}">{escape(plain)}</p>')
    document.setTextWidth(width)
    return Block(document.size().height(), document.drawContents, gap)


def heading(title: str, size: int = 15, gap: float = 18, width: float = WIDTH) -> Block:
    return replace(text(title, size, width=width, gap=gap, colour=NAVY, bold=True), keep_with_next=True)


def picture(png: bytes, width: float) -> Block:
    image = QImage.fromData(png)
    height = width * image.height() / image.width()
    return Block(height, lambda painter: painter.drawImage(QRectF(0, 0, width, height), image))


def vector_picture(svg: str, gap: float = 0) -> Block:
    renderer = QSvgRenderer(QByteArray(svg.encode()))
    height = WIDTH * renderer.viewBoxF().height() / renderer.viewBoxF().width()
    return Block(height, lambda painter: renderer.render(painter, QRectF(0, 0, WIDTH, height)), gap)


def bar(height: float, colour: str, *, width: float = WIDTH, gap: float = 0) -> Block:
    return Block(height, lambda painter: painter.fillRect(QRectF(0, 0, width, height), QColor(colour)), gap)


def check_box() -> Block:
    def draw(painter: QPainter) -> None:
        painter.setPen(QColor(MUTED))
        painter.drawRect(QRectF(0, 1, 10, 10))

    return Block(11, draw)


def placed(parts: Sequence[tuple[float, float, Block]], gap: float = 0) -> Block:
    """One block of others, each at its x and y."""

    def draw(painter: QPainter) -> None:
        for x, y, block in parts:
            painter.save()
            painter.translate(x, y)
            block.draw(painter)
            painter.restore()

    return Block(max((y + block.height for _, y, block in parts), default=0), draw, gap)


def stack(blocks: Sequence[Block], gap: float = 0) -> Block:
    """One under another, never parted."""
    parts: list[tuple[float, float, Block]] = []
    y = 0.0
    for block in blocks:
        y += block.gap if parts else 0
        parts.append((0.0, y, block))
        y += block.height
    return placed(parts, gap)


def boxed(content: Block, colour: str = PALE, *, width: float = WIDTH, gap: float = 0, padding: float = 14) -> Block:
    """`content` is narrower than `width` by the padding on both sides."""
    return placed([(0, 0, bar(content.height + 2 * padding, colour, width=width)), (padding, padding, content)], gap)


def row(cells: Sequence[str], widths: Sequence[float], size: int = 11, *, bold: int = 0) -> Block:
    """A row of a table, with a line under it. The first `bold` cells are bold."""
    parts = [
        (sum(widths[:column]), 4.0, text(cell, size, width=width - 10, bold=column < bold))
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
    ]
    return placed([*parts, (0, placed(parts).height + 3, bar(0.6, RULE, width=sum(widths)))])


def item(plain: str, size: int = 12, mark: Block | None = None, gap: float = 4) -> Block:
    return placed([(2, 0, mark or text("•", size, width=14)), (18, 0, text(plain, size, width=WIDTH - 18))], gap)


def write_pdf(blocks: Sequence[Block], path: Path, title: str, footer: str) -> None:
    pages, bookmarks = _pages(blocks)
    writer = QPdfWriter(str(path))
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(0, 0, 0, 0))
    writer.setResolution(96)
    writer.setTitle(title)
    writer.setCreator("Transit Privacy for QGIS")
    painter = QPainter()
    if not painter.begin(writer):
        raise OSError(f"{path.name} cannot be written")
    with painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for number, page in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            parts = [
                (_LEFT, _TOP, page),
                (_LEFT, _TOP + HEIGHT + 14, bar(0.6, RULE)),
                (_LEFT, _TOP + HEIGHT + 20, text(footer, 9, width=WIDTH - 80, colour=MUTED)),
                (_LEFT + WIDTH - 56, _TOP + HEIGHT + 20, text(f"Page {number} of {len(pages)}", 9, colour=MUTED)),
            ]
            placed(parts).draw(painter)
    add_bookmarks(path, bookmarks, "en")


def _pages(blocks: Sequence[Block]) -> tuple[list[Block], list[Bookmark]]:
    pages: list[list[Block]] = [[]]
    bookmarks = []
    for group in _groups(blocks):
        if pages[-1] and stack([*pages[-1], group]).height > HEIGHT:
            pages.append([])
        if group.bookmark:
            bookmarks.append(Bookmark(group.bookmark, len(pages) - 1, (_TOP + stack(pages[-1]).height) * 72 / 96))
        pages[-1].append(group)
    return [_shrunk_to_fit(stack(page)) for page in pages], bookmarks


def _groups(blocks: Sequence[Block]) -> Iterator[Block]:
    group: list[Block] = []
    for number, block in enumerate(blocks, 1):
        group.append(block)
        if not block.keep_with_next or number == len(blocks):
            yield replace(stack(group, group[0].gap), bookmark=group[0].bookmark)
            group = []


def _shrunk_to_fit(page: Block) -> Block:
    """For a single block that is taller than the page."""
    scale = HEIGHT / max(page.height, HEIGHT)

    def draw(painter: QPainter) -> None:
        painter.scale(scale, scale)
        page.draw(painter)

    return Block(page.height * scale, draw)
