import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from transit_privacy.core.report.charts import svg
from transit_privacy.core.report.model import Chart, Diagnostics, Fact, Section, Series


def drawn(*series, **options):
    """The labels, and the moves of the last trace."""
    picture = ElementTree.fromstring(svg(Chart("x", "y", series, **options), "title")).find("svg")
    return [text.text for text in picture.iter("text")], list(picture.iter("path"))[-1].get("d")


def test_a_line_runs_between_round_ticks():
    labels, moves = drawn(Series("a", [0, 1, 2], [0, 3000, 1500]))
    assert labels[:7] == ["0", "500", "1,000", "1,500", "2,000", "2,500", "3,000"]
    assert moves == "M70.0 250.0L405.0 10.0L740.0 130.0"


def test_a_log_axis_spaces_powers_of_ten_evenly():
    labels, moves = drawn(Series("a", [0, 1, 100, 10_000], [1, 1, 1, 1], "dots"), log_x=True)
    assert labels[-7:-2] == ["1", "10", "100", "1,000", "10,000"]
    assert [int(x) for x in re.findall(r"M(\d+)", moves)] == [89, 405, 721]


def test_a_long_series_keeps_its_spike():
    moves = drawn(Series("a", np.arange(200_000), np.arange(200_000) == 123_457, "steps"))[1]
    assert "V10.0" in moves
    assert len(moves) < 50_000


@pytest.mark.parametrize("kind", ["line", "bars"])
@pytest.mark.parametrize("values", [[], [np.nan], [0], [5, 5]])
def test_next_to_no_data_still_draws(kind, values):
    assert "nan" not in drawn(Series("a", values, values, kind))[1]


def test_text_stays_text_everywhere():
    evil = "<script>"
    chart = Chart(evil, evil, [Series(evil, [evil], [1], "bars")], {evil: 1})
    section = Section(evil, evil, [evil], chart, pd.DataFrame({evil: [evil]}))
    page = Diagnostics(title=evil, summary=evil, facts=[Fact("key", evil, evil)], sections=[section]).to_html()
    assert evil not in page
    assert page.count("&lt;script&gt;") == 16
