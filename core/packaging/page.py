"""The package's page. It holds its own pictures and needs no script, so it opens offline."""

from base64 import b64encode
from html import escape
from pathlib import Path

from ..report.page import details, document, opening, section_html
from .contents import ABOUT_FORMATS, DESCRIPTOR, DOCUMENTS, PAGE, Contents, Map
from .dictionary import HEADINGS, dictionary, row_count
from .overview import further_charts, headlines, profile
from .tables import FORMATS, Table

_STYLE = Path(__file__).parents[2] / "resources" / "package.css"


def page(contents: Contents, folder: Path) -> str:
    """The files to download must be in `folder`."""
    statement, tables = contents.statement, contents.tables
    over_time = profile(tables)
    parts = {
        "Maps": "".join(map(_map, contents.maps)),
        "Profile": section_html(over_time) if over_time else "",
        "Charts": "".join(
            f"<details{' open' * (not number)}><summary>{escape(chart.title)}</summary>{section_html(chart)}</details>"
            for number, chart in enumerate(further_charts(tables))
        ),
        "Downloads": _downloads(contents, folder),
        "Data dictionary": "".join(map(_dictionary, tables)),
        "Privacy statement": details(statement.summary, statement.facts, statement.all_sections()),
    }
    anchors = {title: title.lower().replace(" ", "-") for title, html in parts.items() if html}
    figures = "".join(
        f"<div><span>{escape(label)}</span><b>{value}</b> {margin}</div>" for label, value, margin in headlines(tables)
    )
    body = [
        "<nav>" + " ".join(f'<a href="#{anchor}">{title}</a>' for title, anchor in anchors.items()) + "</nav>",
        opening(statement.heading, contents.particulars(), statement.plain_sentences()),
        *(f"<p>{escape(paragraph)}</p>" for paragraph in contents.paragraphs()),
        f'<div class="headlines">{figures}</div>' * bool(figures),
        *(
            f'<section id="{anchor}"><h2 class="part">{title}</h2>\n{parts[title]}</section>'
            for title, anchor in anchors.items()
        ),
    ]
    return document(statement.heading, "\n".join(body), _STYLE.read_text(encoding="utf-8"))


def _map(picture: Map) -> str:
    legend = "".join(f"<li>{_image(png, '')}{escape(label)}</li>" for label, png in picture.legend)
    return (
        f'<h2>{escape(picture.title)}</h2><p>{escape(picture.caption)}</p><figure class="map">'
        f'{_image(picture.png, f"Map: {picture.title}")}<ul class="legend">{legend}</ul></figure>\n'
    )


def _image(png: bytes, text: str) -> str:
    return f'<img alt="{escape(text)}" src="data:image/png;base64,{b64encode(png).decode()}">'


def _downloads(contents: Contents, folder: Path) -> str:
    def link(path: str, text: str) -> str:
        size = (folder / path).stat().st_size
        in_words = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(size / 1e3, 1):.0f} kB"
        return f'<a href="{escape(path)}" download>{text}<small>{in_words}</small></a>'

    layers = "".join(
        f"<div><p><b>{escape(table.text.title)}</b> <small>{row_count(table)}</small><br>"
        f"{escape(table.text.description)}</p>"
        + "".join(link(table.path(suffix), name) for suffix, name in FORMATS.items())
        + "</div>\n"
        for table in contents.tables
    )
    others = {path: text for path, text in DOCUMENTS.items() if path != PAGE}
    others[DESCRIPTOR] = "Every file and field, described for data portals"
    documents = "".join(f'<li><a href="{path}">{path}</a>: {text}.</li>' for path, text in others.items())
    return f'<p>{ABOUT_FORMATS}</p><div class="downloads">{layers}</div><ul>{documents}</ul>'


def _dictionary(table: Table) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in HEADINGS)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>\n" for row in dictionary(table))
    summary = f"<summary>{escape(table.text.title)}</summary>"
    return f"<details{' open' * (table.key == 'output')}>{summary}<table><tr>{head}</tr>\n{rows}</table></details>\n"
