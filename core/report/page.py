"""A report as HTML."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

import pandas as pd

from .charts import svg
from .parts import Fact, Section, in_words

_TEMPLATE = Path(__file__).parents[2] / "resources" / "report.html"
_MOST_ROWS = 200


def render(title: str, body: str, banner: str, *, public: bool) -> str:
    kind = "public" if public else "private"
    return document(title, f'<div class="banner {kind}">{banner}</div>\n{body}')


def document(title: str, body: str, more_style: str = "") -> str:
    """A whole page around the HTML `body`."""
    template = Template(_TEMPLATE.read_text(encoding="utf-8"))
    return template.substitute(title=escape(title), body=body, more_style=more_style)


def opening(title: str, particulars: dict[str, str] | None = None, sentences: dict[str, str] | None = None) -> str:
    lists = [definitions(kind, terms) for kind, terms in (("particulars", particulars), ("plain", sentences)) if terms]
    return "\n".join([f"<h1>{escape(title)}</h1>", *lists, ""])


def details(
    summary: str, facts: Sequence[Fact], sections: Sequence[Section], heading: str = "", *, facts_last: bool = False
) -> str:
    rows = "".join(f"<tr><th>{escape(fact.label)}</th><td>{escape(str(fact))}</td></tr>\n" for fact in facts)
    table, texts = f'<table class="facts">\n{rows}</table>', list(map(section_html, sections))
    parts = [
        f"<p>{escape(summary)}</p>",
        *([*texts, "<h2>Technical details</h2>", table] if facts_last else [table, *texts]),
    ]
    return "\n".join([f"<h2>{escape(heading)}</h2>"] * bool(heading) + parts)


def definitions(kind: str, terms: dict[str, str]) -> str:
    items = "".join(f"<div><dt>{escape(term)}</dt><dd>{escape(text)}</dd></div>\n" for term, text in terms.items())
    return f'<dl class="{kind}">\n{items}</dl>'


def section_html(section: Section) -> str:
    parts = [f"<h2>{escape(section.title)}</h2>"]
    if section.text:
        parts.append(f"<p>{escape(section.text)}</p>")
    if section.items:
        parts.append("<ul>" + "".join(f"<li>{escape(item)}</li>\n" for item in section.items) + "</ul>")
    if section.chart:
        parts.append(svg(section.chart, section.title))
    if section.table is not None:
        parts.append(_table(section.table))
    return "\n".join(parts)


def _table(table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        html = in_words(table.head(_MOST_ROWS)).to_html(index=False, border=0, escape=True, classes="data")
    if len(table) > _MOST_ROWS:
        html += f"<p>The first {_MOST_ROWS} of {len(table):,} rows.</p>"
    return html
