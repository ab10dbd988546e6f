import re
from dataclasses import replace
from datetime import date
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from transit_privacy.core import privatize_stop_counts
from transit_privacy.core.reading.clock import Clock
from transit_privacy.core.report.dates import current_facts, period_in_words, stated_period
from transit_privacy.core.report.model import Chart, Fact, Section, Series
from transit_privacy.core.report.stored import restore, store

STOPS = pd.DataFrame({"stop_id": list("abc"), "lon": [1.0, 1.01, 1.02], "lat": [50, 50.01, 50], "on": [900, 40, 2]})


def release(**options):
    return privatize_stop_counts(STOPS, "on", id_field="stop_id", start="2026-03-01", end="2026-04-01", **options)


def test_it_opens_with_who_what_and_when_before_any_technical_term():
    statement = release().titled("Boardings <March>", "Bus & Tram").statement
    page = replace(statement, made_on=date(2026, 4, 7)).to_html()
    opening = page[page.index("<h1>") : page.index("Technical details")]
    expected = ["Boardings &lt;March&gt;", "Bus &amp; Tram", "1 to 31 March 2026", "7 April 2026"]
    expected += ["What is published", "3 stops", "Who is protected", "at most 74% sure", "How far to trust"]
    assert sorted(expected, key=opening.index) == expected
    assert "ε" not in opening
    assert not any(re.search(r"\. [A-Z]", sentence) for sentence in statement.plain_sentences().values())


def test_a_title_changes_nothing_else_and_an_empty_one_keeps_the_last():
    plain = release()
    titled = plain.titled("March", "Metro").titled("  ", "Metro\nTransit")
    assert titled.layers is plain.layers
    changes = {"dataset_title": "March", "publisher": "Metro Transit"}
    assert titled.statement.to_dict() == plain.statement.to_dict() | changes
    assert plain.statement.to_dict()["publisher"] is None


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "a person who appears more often is protected less"),
        ({"epsilon": 8}, "The protection is weak"),
        ({"suppress_on": "true"}, "which counts are withheld is not protected"),
    ],
)
def test_the_plain_sentence_promises_no_more_than_the_guarantee(options, words):
    assert words in release(**options).statement.protected


def test_references_name_their_units_and_no_compliance_is_claimed():
    statement = release().statement
    guidelines, *others = statement.to_dict()["references"]
    assert "800-226" in guidelines["source"]
    assert others
    assert all(f"for {other['unit']}" in statement.to_html() for other in others)
    assert "makes no claim that the release complies" in statement.to_html()
    assert "larger ε than any" not in statement.to_html()
    assert "larger ε than any" in release(epsilon=3).statement.to_html()
    without_noise = replace(statement, facts=[Fact("epsilon", "ε", None)])
    assert len(without_noise.to_dict()["references"]) == 1


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        ("2026-03-02", "2026-03-03", "2 March 2026"),
        ("2026-03-02T07:00", "2026-03-02T09:00:30", "2 March 2026, 07:00 to 09:00:30"),
        (
            "2026-12-31T07:00+08:00",
            "2027-01-01T00:00+08:00",
            "31 December 2026, 07:00 to 1 January 2027, 00:00 (UTC+08:00)",
        ),
        ("2026-03-02", "2026-05-01", "2 March to 30 April 2026"),
        ("2026-03-02", "2027-03-09", "2 March 2026 to 8 March 2027"),
        ("2026-03-02", None, "from 2026-03-02 00:00:00"),
        (None, "2026-03-02", "until 2026-03-02 00:00:00"),
        (None, None, "not declared"),
    ],
)
def test_a_period_in_words_and_in_stored_facts(start, end, words):
    period = Clock().period(start, end)[1]
    assert period_in_words(period) == words
    assert stated_period(period.bounds()) == stated_period(current_facts({"period": str(period)})) == period


def test_a_stored_statement_comes_back_whole():
    chart = Chart("x", "y", [Series("line", np.arange(5), pd.Series([1, 3, np.nan, 2, 8]), "steps")], {"limit": 4})
    bars = Chart("x", "y", [Series("bars", pd.Index(["a", "b"]), np.array([1, 2]), "bars")])
    table = pd.DataFrame({"Step": ["a"], "ε": [Fraction(1, 3)]})
    statement = release(seed=1).titled("March", "Metro").statement
    statement = replace(statement, sections=[Section("A", "b", ("c",), chart, table), Section("D", chart=bars)])
    again = restore(store(statement))
    assert (again.to_html(), again.to_json()) == (statement.to_html(), statement.to_json())
    assert not again.publishable
