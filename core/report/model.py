"""The two kinds of report: public statements and private diagnostics."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from ..period import Period
from .dates import day_in_words, period_in_words
from .page import details, opening, render
from .parts import Chart, Fact, Section, Series, words
from .references import NO_LEGAL_CLAIM, reference_section, references

__all__ = ["Chart", "Diagnostics", "Fact", "Report", "Section", "Series", "Statement", "words"]


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    summary: str
    facts: Sequence[Fact] = ()
    sections: Sequence[Section] = ()
    public: ClassVar[bool] = False
    banner: ClassVar[str] = "Release statement: publish it beside the data"  # shown where it is public

    @property
    def publishable(self) -> bool:
        return self.public

    @property
    def heading(self) -> str:
        return self.title

    def all_sections(self) -> list[Section]:
        return list(self.sections)

    def to_html(self) -> str:
        """One self-contained page."""
        if self.publishable:
            banner = self.banner
        elif self.public:
            banner = "Do not publish: made with a fixed seed, so its noise can be removed"
        else:
            banner = "Private: do not publish. It shows true data"
        return render(self.heading, self._body(), banner, public=self.publishable)

    def _body(self) -> str:
        return opening(self.title) + details(self.summary, self.facts, self.all_sections())


@dataclass(frozen=True, kw_only=True)
class Diagnostics(Report):
    """Private: may hold anything computed from the true data."""


@dataclass(frozen=True, kw_only=True)
class Statement(Report):
    """Public: computed from noisy values, parameters and public inputs alone.

    `title` names the kind of release. `published`, `protected` and `trust` are one plain sentence each, for a reader
    who knows nothing of ε. The publisher sets `publisher` and `dataset_title`, through `titled`.
    """

    not_protected: Sequence[str]
    assumed_public: Sequence[str]
    published: str = ""
    protected: str = ""
    trust: str = ""
    publisher: str = ""
    dataset_title: str = ""
    made_on: date = field(default_factory=date.today)
    seeded: bool = False
    public: ClassVar[bool] = True

    @property
    def publishable(self) -> bool:
        return not self.seeded

    @property
    def heading(self) -> str:
        return self.dataset_title or self.title

    def titled(self, title: str | None = None, publisher: str | None = None) -> "Statement":
        """With the data set's title and its publisher. One that is left empty stays as it was."""
        title, publisher = (" ".join((text or "").split()) for text in (title, publisher))
        return replace(self, dataset_title=title or self.dataset_title, publisher=publisher or self.publisher)

    def fact(self, key: str) -> Fact | None:
        return next((fact for fact in self.facts if fact.key == key), None)

    def value(self, key: str) -> Any:
        """None where there is no such fact."""
        fact = self.fact(key)
        return fact and fact.value

    @property
    def period(self) -> Period | None:
        period: Period | None = self.value("period")
        return period

    def particulars(self) -> dict[str, str]:
        """Who publishes the release, for which period, and when it was made, by label."""
        period = {"Period": period_in_words(self.period)} if self.period else {}
        return {"Publisher": self.publisher or "not stated", **period, "Date": day_in_words(self.made_on)}

    def plain_sentences(self) -> dict[str, str]:
        """By the question that each answers."""
        sentences = {
            "What is published": self.published,
            "Who is protected": self.protected,
            "How far to trust the figures": self.trust,
        }
        return {question: sentence for question, sentence in sentences.items() if sentence}

    def all_sections(self) -> list[Section]:
        return [
            Section("What is not protected", items=self.not_protected),
            Section("What was assumed to be public", items=self.assumed_public),
            *self.sections,
            reference_section(self.value("epsilon"), self.value("unit")),
            Section("No claim of legal compliance", NO_LEGAL_CLAIM),
        ]

    def _body(self) -> str:
        technical = details(self.summary, self.facts, self.all_sections(), f"Technical details: {self.title}")
        return opening(self.heading, self.particulars(), self.plain_sentences()) + technical

    def to_text(self) -> str:
        """For a layer's metadata."""
        lines = [f"{label}: {text}" for label, text in (self.particulars() | self.plain_sentences()).items()]
        lines += ["", self.summary, "", *(f"{fact.label}: {fact}" for fact in self.facts)]
        for section in self.all_sections():
            if section.items:
                lines += ["", f"{section.title}:", *(f"- {item}" for item in section.items)]
        return "\n".join([*lines, "", NO_LEGAL_CLAIM])

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def to_json(self) -> str:
        content = {
            "title": self.title,
            "dataset_title": self.heading,
            "publisher": self.publisher or None,
            "date": self.made_on.isoformat(),
            "plain_words": {"published": self.published, "protected": self.protected, "trust": self.trust},
            "summary": self.summary,
            "publishable": self.publishable,
            **{fact.key: fact.value for fact in self.facts},
            **(self.period.bounds() if self.period else {}),
            "not_protected": list(self.not_protected),
            "assumed_public": list(self.assumed_public),
            "references": [asdict(reference) for reference in references(self.value("epsilon"))],
            "legal_note": NO_LEGAL_CLAIM,
        }
        return json.dumps(content, indent=2, ensure_ascii=False, default=json_value)


def json_value(value: Any) -> Any:
    """For the values that the json module cannot write."""
    if isinstance(value, np.generic):
        return value.item()
    return float(value) if isinstance(value, Fraction) else str(value)
