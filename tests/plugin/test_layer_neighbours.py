"""Where QGIS or GDAL parses a file, one person's rows change no other row, or the file is refused."""

import json
import random
from urllib.parse import quote

import pytest
from qgis.core import QgsFeature, QgsField, QgsProcessingContext, QgsVectorLayer

from transit_privacy.core import InputError
from transit_privacy.core.reading.faults import Faults
from transit_privacy.core.reading.ids import texts
from transit_privacy.plugin.reading.sources import Source

FIELDS = ["card", "stop", "paid", "time", "lon", "lat", "note"]
USUAL = ["01012", "yes", "2026-03-02 08:00:00", "10.5", "50.25"]
ODD_VALUES = [
    '"',
    '"open',
    'shut"',
    '5" x',
    '\t"open',
    '"a\nb"',
    '"a"b',
    "\r",
    "\n",
    "\\",
    "\0",
    "x",
    "NA",
    "",
    ",,,,x",
]
WAYS = {
    "filtered text": ("geomType=none", False),
    "filtered points": ("xField=lon&yField=lat&crs=EPSG:4326", False),
    "text by feature": ("geomType=none", True),
    "text with an escape": ("geomType=none&escape=%5C", False),
    "filtered by GDAL": (None, False),
    "GDAL by feature": (None, True),
}


def values(layer, fields):
    chunks = Source("INPUT", layer, QgsProcessingContext()).open().chunks(fields, faults=Faults())
    return [row for chunk in chunks for row in zip(*(texts(chunk[field]) for field in fields), strict=True)]


def others(path, lines, way, end="\n"):
    """The rows of everybody else. The filter leaves out the second, so rows that have shifted would show."""
    path.write_bytes(end.join([",".join(FIELDS), *lines, ""]).encode())
    (settings, by_feature), text = WAYS[way], "card <> 'other1'"
    uri = f"{path.as_uri()}?{settings}&subset={quote(text)}" if settings else f"{path}|subset={text}"
    layer = QgsVectorLayer(uri, "", "delimitedtext" if settings else "ogr")
    if by_feature:
        layer.addExpressionField("1", QgsField("virtual"))
    return [row for row in values(layer, FIELDS[:4]) if row[0].startswith("other")]


@pytest.mark.parametrize("way", WAYS)
def test_any_rows_of_one_person(tmp_path, way):
    compared = 0
    for seed in range(120):
        rng = random.Random(seed)
        mark, note = rng.choice(["", '"']), rng.choice(["", '"a, b"', "plain"])
        lines = [",".join([f"{mark}other{n}{mark}", *USUAL, note]) for n in range(5)]
        for _ in range(rng.randint(1, 3)):
            row = [rng.choice(ODD_VALUES) if rng.random() < 0.2 else value for value in ["one", *USUAL, ""]]
            lines.insert(rng.randint(0, len(lines)), ",".join(row))
        try:
            found = others(tmp_path / f"{seed}.csv", lines, way, rng.choice(["\n", "\r\n"]))
        except InputError:
            continue
        assert found == [(f"other{n}", *USUAL[:3]) for n in (0, 2, 3, 4)], lines
        compared += 1
    assert compared > 25


def rows_with(*notes):
    return [",".join([f"other{n}", *USUAL, note]) for n, note in enumerate(notes)]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("later", ["", '"slip', 'shut"'])
def test_a_stray_quote_is_refused_with_its_place(tmp_path, way, later):
    with pytest.raises(InputError, match=r"line 4 has a quote|row 3 has a quote|opens in row 3"):
        others(tmp_path / "t.csv", rows_with("", "", '"open', *[""] * 200, later, ""), way)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("spare", ["", ",,,,"])
def test_a_quoted_line_break_is_no_fault(tmp_path, way, end, spare):
    found = others(tmp_path / "t.csv", [f'one,1,no,,10,50,{spare}"two\nlines"', *rows_with("", "", "", "")], way, end)
    assert [row[0] for row in found] == ["other0", "other2", "other3"]


def test_a_quote_after_a_tab_or_an_escaped_character(tmp_path):
    found = others(tmp_path / "t.csv", ['one,\t"open,yes,"a\nb",10,50,', *rows_with("", "", "")], "filtered text")
    assert [row[0] for row in found] == ["other0", "other2"]
    with pytest.raises(InputError, match="line 2 has a quote"):
        others(tmp_path / "u.csv", rows_with('\\,"', "", ""), "text with an escape")


def test_a_line_that_is_too_long_for_qgis_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 3 has over"):
        others(tmp_path / "t.csv", rows_with("", "x" * 1_100_000, ""), "text by feature")


def test_a_first_row_does_not_choose_the_kind_of_geometry(tmp_path):
    (tmp_path / "t.csv").write_text('card,shape\none,"LINESTRING (1 2, 3 4)"\na,POINT (1 2)\nb,POINT (1 2)\n')
    uri = f"delimitedtext://{(tmp_path / 't.csv').as_uri()}?wktField=shape&crs=EPSG:4326"
    with pytest.raises(InputError, match="has points and lines"):
        values(uri, ["card"])
    assert values(f"{uri}&geomType=point", ["card"]) == [("a",), ("b",)]


def test_one_list_does_not_make_lists_of_a_geojson_field(tmp_path):
    features = [{"type": "Feature", "geometry": None, "properties": {"stop": stop}} for stop in ("A", "B", ["C", "D"])]
    (tmp_path / "t.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert values(str(tmp_path / "t.geojson"), ["stop"]) == [("A",), ("B",), ("",)]


def test_a_null_character_does_not_change_the_like_values_after_it(tmp_path):
    lines = ["one,01012\0x,yes,2026-03-02 08:00:00,10.5,50.25,", *rows_with("")]
    for way in WAYS:
        assert others(tmp_path / f"{way}.csv", lines, way) == [("other0", *USUAL[:3])]


@pytest.mark.parametrize("odd", [None, "x", 1.5, "12"])
def test_one_edited_value_does_not_round_long_ids(odd):
    layer, card = QgsVectorLayer("None?field=card:long", "", "memory"), 2**62 + 1
    layer.startEditing()
    for value in (odd, card):
        feature = QgsFeature(layer.fields())
        feature["card"] = value
        layer.addFeature(feature)
    assert (str(card),) in values(layer, ["card"])
