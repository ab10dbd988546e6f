"""The package's page, for printing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.packaging.contents import ABOUT_FORMATS, Contents, Download, Map, short_id
from ...core.packaging.dictionary import HEADINGS, dictionary, row_count
from ...core.packaging.overview import Headline, further_charts, headlines, profile
from ...core.packaging.tables import Table
from ...core.report.charts import svg_file
from ...core.report.model import Section, Statement
from ...core.report.parts import in_words
from .pdf import (
    FAMILY,
    MUTED,
    NAVY,
    RULE,
    WIDTH,
    Block,
    bar,
    boxed,
    heading,
    item,
    picture,
    placed,
    row,
    stack,
    text,
    vector_picture,
    write_pdf,
)

_LONG_LABEL, _SYMBOL_WIDTH = 36, 31
_MAP_HEIGHT, _LEAST_LEGEND = 520, 150
_MOST_ROWS_KEPT_TOGETHER = 10
_MOST_CHARTS = 12  # the page has them all
_DICTIONARY_WIDTHS = (170, 86, WIDTH - 256)


def write_report(contents: Contents, path: Path) -> None:
    statement, tables = contents.statement, contents.tables
    over_time = profile(tables)
    blocks = [
        bar(5, NAVY),
        text(statement.heading, 27, gap=18, colour=NAVY, bold=True),
        particulars(contents.particulars()),
        *(text(paragraph, gap=12) for paragraph in contents.paragraphs()),
        _headlines(headlines(tables)),
        *(block for shown in contents.maps[:1] for block in _map_and_table(shown)),
        *(_section(over_time, marked=True) if over_time else []),
        *(block for shown in contents.maps[1:] for block in _map_and_table(shown)),
        *(block for chart in further_charts(tables)[:_MOST_CHARTS] for block in _section(chart, marked=True)),
        _part("About the figures"),
        _plain_sentences(statement),
        _part("Files and data dictionary"),
        replace(text(ABOUT_FORMATS, 12, gap=8), keep_with_next=True),
        *(block for table in tables for block in _dictionary(table, contents.downloads[table.key])),
        _part("Privacy statement"),
        replace(text(statement.summary, 12, gap=8), keep_with_next=True),
        *(block for section in statement.all_sections() for block in _section(section)),
        _part("Technical details"),
        *_table(None, [(fact.label, str(fact)) for fact in statement.facts], (WIDTH * 0.42, WIDTH * 0.58)),
    ]
    footer = " · ".join(filter(None, [statement.publisher, statement.heading, f"Release {short_id(contents.run)}"]))
    write_pdf(blocks, path, statement.heading, footer)


def particulars(terms: Mapping[str, str], size: int = 12) -> Block:
    """Side by side, each in a width that suits its length."""
    lengths = [min(max(len(term), len(value)), 45) + 5 for term, value in terms.items()]
    widths = [WIDTH * length / sum(lengths) for length in lengths]
    cells = [
        stack([text(term, 10, colour=MUTED), text(value, size, width=width - 12, bold=True)])
        for (term, value), width in zip(terms.items(), widths, strict=True)
    ]
    return placed([(sum(widths[:number]), 0, cell) for number, cell in enumerate(cells)], 12)


def _plain_sentences(statement: Statement) -> Block:
    sentences = [
        stack([heading(question, 13), text(sentence, width=WIDTH - 28, gap=2)], 10)
        for question, sentence in statement.plain_sentences().items()
    ]
    return boxed(stack(sentences), gap=18)


def _headlines(figures: Sequence[Headline]) -> Block:
    width = WIDTH / max(len(figures), 1)
    tiles = [
        stack([text(label, 11, width=width - 12, colour=MUTED), heading(value, 22, 1), text(margin, 11, colour=MUTED)])
        for label, value, margin in figures
    ]
    return placed([(number * width, 0, tile) for number, tile in enumerate(tiles)], 18 * bool(tiles))


def _part(title: str) -> Block:
    return replace(stack([heading(title, 19), bar(1.5, NAVY, gap=3)], 30), keep_with_next=True, bookmark=title)


def _map_and_table(shown: Map) -> Iterator[Block]:
    yield replace(_map(shown), bookmark=shown.title)
    if shown.table:
        yield from _section(shown.table)


def _map(shown: Map) -> Block:
    """It fits on the first page, or on one page with its table. A tall one has its legend beside it."""
    tallness = picture(shown.png, 1).height
    is_wide = WIDTH * tallness <= _MAP_HEIGHT - 40
    width = WIDTH if is_wide else min(_MAP_HEIGHT / tallness, WIDTH - _LEAST_LEGEND)
    framed = boxed(picture(shown.png, width - 1.2), RULE, width=width, padding=0.6)
    columns = 2 if any(len(label) > _LONG_LABEL for label, _ in shown.legend) else 3
    column = WIDTH / columns if is_wide else WIDTH - width - 10
    entries = [
        placed([(0, 0, picture(png, _SYMBOL_WIDTH)), (_SYMBOL_WIDTH + 5, 4, text(label, 10, width=column - 38))], 2)
        for label, png in shown.legend
    ]
    legend = [(width + 10, 0.0, stack(entries))]
    if is_wide:
        rows = -(-len(entries) // columns)
        legend = [(n * column, framed.height + 6, stack(entries[n * rows :][:rows])) for n in range(columns)]
    return stack([heading(shown.title), text(shown.caption, 12, gap=3), placed([(0, 0, framed), *legend], 8)], 22)


def _dictionary(table: Table, downloads: Sequence[Download]) -> Iterator[Block]:
    files = ", ".join(download.path for download in downloads)
    about = [text(downloads[0].description, 12, gap=3), text(f"{row_count(table)}: {files}", 11, gap=2, colour=MUTED)]
    yield replace(stack([heading(table.text.title), *about], 18), keep_with_next=True)
    yield from _table(HEADINGS, dictionary(table), _DICTIONARY_WIDTHS)


def _section(section: Section, *, marked: bool = False) -> Iterator[Block]:
    yield replace(heading(section.title), bookmark=section.title if marked else "")
    if section.text:
        more = bool(section.items or section.chart or section.table is not None)
        yield replace(text(section.text, 12, gap=4), keep_with_next=more)
    yield from map(item, section.items)
    if section.chart:
        yield vector_picture(svg_file(section.chart, FAMILY), 8)
    if section.table is not None:
        names, cells = [str(name) for name in section.table], in_words(section.table).to_numpy()
        lengths = [min(max(8, len(n) / 2, *map(len, column)), 50) + 3 for n, column in zip(names, cells.T, strict=True)]
        yield from _table(names, cells.tolist(), [WIDTH * length / sum(lengths) for length in lengths])


def _table(headings: Sequence[str] | None, rows: Sequence[Sequence[str]], widths: Sequence[float]) -> Iterator[Block]:
    """Without `headings`, the first column is the heading of each row."""
    if headings:
        yield replace(row(headings, widths, bold=len(widths)), gap=4, keep_with_next=True)
    for number, cells in enumerate(rows):
        block = row(cells, widths, bold=0 if headings else 1)
        together = number < len(rows) - 1 and (len(rows) <= _MOST_ROWS_KEPT_TOGETHER or number in (0, len(rows) - 2))
        yield replace(block, gap=6 * (not headings and not number), keep_with_next=together)
