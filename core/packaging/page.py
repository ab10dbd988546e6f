"""The package's page. It opens offline, and without its scripts it shows pictures of the maps."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from pathlib import Path

from ..report.model import Section
from ..report.page import definitions, details, document, opening, section_html
from .contents import ABOUT_FORMATS, DESCRIPTOR, DOCUMENTS, PAGE, Contents, Download, Map
from .dictionary import HEADINGS, dictionary, row_count
from .overview import further_charts, headlines, profile
from .tables import Table

_RESOURCES = Path(__file__).parents[2] / "resources" / "page"


def page(contents: Contents, folder: Path) -> str:
    """The files to download must be in `folder`."""
    statement, tables = contents.statement, contents.tables
    explorer = (_RESOURCES / "explorer.html").read_text(encoding="utf-8") if contents.page_files else ""
    pictures = "".join(map(_map, contents.maps))
    parts = {
        "Map" if pictures else "Figures": explorer + (f'<div id="pictures">{pictures}</div>' if pictures else ""),
        "Charts": _charts(profile(tables), further_charts(tables)),
        "About the figures": definitions("plain", statement.plain_sentences()),
        "Downloads": _downloads(contents, folder),
        "Data dictionary": "".join(map(_dictionary, tables)),
        "Privacy statement": details(statement.summary, statement.facts, statement.all_sections(), facts_last=True),
    }
    anchors = {title: title.lower().replace(" ", "-") for title, html in parts.items() if html}
    figures = "".join(
        f"<div><span>{escape(label)}</span><b>{escape(value)}</b> {escape(margin)}</div>"
        for label, value, margin in headlines(tables)
    )
    body = [
        "<nav>" + " ".join(f'<a href="#{anchor}">{title}</a>' for title, anchor in anchors.items()) + "</nav>",
        opening(statement.heading, contents.particulars()),
        *(f"<p>{escape(paragraph)}</p>" for paragraph in contents.paragraphs()),
        f'<div class="headlines">{figures}</div>' * bool(figures),
        *(
            f'<section id="{anchor}"><h2 class="part">{title}</h2>\n{parts[title]}</section>'
            for title, anchor in anchors.items()
        ),
        *(f'<link rel="stylesheet" href="{path}">' for path, *_ in contents.page_files if path.endswith(".css")),
        *(f'<script defer src="{path}"></script>' for path, *_ in contents.page_files if path.endswith(".js")),
    ]
    return document(statement.heading, "\n".join(body), (_RESOURCES / "page.css").read_text(encoding="utf-8"))


def _charts(main: Section | None, further: Sequence[Section]) -> str:
    """Of many, only the first is open."""
    return (section_html(main) if main else "") + "".join(
        f"<details class=chart{' open' * (not number)}><summary>{escape(chart.title)}</summary>"
        f"{section_html(chart)}</details>"
        for number, chart in enumerate(further)
    )


def _map(picture: Map) -> str:
    legend = "".join(f"<li>{_image(png, '')}{escape(label)}</li>" for label, png in picture.legend)
    return (
        f'<h2>{escape(picture.title)}</h2><p>{escape(picture.caption)}</p><figure class="map">'
        f'{_image(picture.png, f"Map: {picture.title}")}<ul class="legend">{legend}</ul></figure>\n'
    ) + (section_html(picture.table) if picture.table else "")


def _image(png: bytes, text: str) -> str:
    return f'<img alt="{escape(text)}" src="data:image/png;base64,{b64encode(png).decode()}">'


def _downloads(contents: Contents, folder: Path) -> str:
    def link(download: Download) -> str:
        size = (folder / download.path).stat().st_size
        in_words = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(size / 1e3, 1):.0f} kB"
        in_words += ", zipped" if download.path.endswith(".zip") else ""
        title = escape(f"{download.title}. {download.description}")
        about = f'href="{escape(download.path)}" title="{title}"'
        return f"<a {about} download>{download.format}<small>{in_words}</small></a>"

    layers = "".join(
        f"<div><p><b>{escape(table.text.title)}</b> <small>{row_count(table)}</small><br>"
        f"{escape(contents.downloads[table.key][0].description)}</p>"
        + "".join(map(link, contents.downloads[table.key]))
        + "</div>\n"
        for table in contents.tables
    )
    others = {path: text for path, text in DOCUMENTS.items() if path != PAGE}
    others[DESCRIPTOR] = "Every file and field, described for data portals"
    others |= {path: title for path, title, *_ in contents.page_files if path.endswith(".txt")}
    documents = "".join(f'<li><a href="{path}">{path}</a>: {text}.</li>' for path, text in others.items())
    return f'<p>{ABOUT_FORMATS}</p><div class="downloads">{layers}</div><ul>{documents}</ul>'


def _dictionary(table: Table) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>\n" for row in dictionary(table))
    summary = f"<summary>{escape(table.text.title)}</summary>"
    return f"<details class=fields>{summary}<table><tr>{head}</tr>\n{rows}</table></details>\n"
