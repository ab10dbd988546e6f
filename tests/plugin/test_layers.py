"""A loaded layer is read as QGIS shows it, and to its end."""

import gzip
import shutil
import threading
from urllib.parse import quote

import pandas as pd
import pytest
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsField,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)

from support.qgis import Log, rows, run
from support.tables import EXACT
from transit_privacy.core import InputError
from transit_privacy.core.reading.ids import texts
from transit_privacy.core.reading.numbers import numbers
from transit_privacy.core.reading.places import read_layer
from transit_privacy.plugin.reading.features import FeatureTable
from transit_privacy.plugin.reading.sources import Source


@pytest.fixture(autouse=True)
def project():
    yield
    QgsProject.instance().clear()


def loaded(uri, provider="ogr"):
    layer = QgsVectorLayer(str(uri), "layer", provider)
    assert layer.isValid()
    return QgsProject.instance().addMapLayer(layer)


def opened(value, check=Qgis.InvalidGeometryCheck.NoCheck):
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    context.setInvalidGeometryCheck(check)
    return Source("INPUT", value, context).open()


def converted(source, name, *options, typed=False):
    """A CSV file in another format, with its points if it has any."""
    reading = ["X_POSSIBLE_NAMES=lon", "Y_POSSIBLE_NAMES=lat", f"AUTODETECT_TYPE={'YES' if typed else 'NO'}"]
    with gdal.ExceptionMgr():
        text = gdal.OpenEx(str(source), open_options=reading)
        gdal.VectorTranslate(str(source.with_name(name)), text, options=["-a_srs", "EPSG:4326", *options]).Close()
    return source.with_name(name)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("역명,n\n가나,1200\n다라,800\n".encode("cp949"), "encoding=windows-949"),
        ("stop,n\nAA,1200\nBø,800\n".encode("utf-16"), "encoding=UTF-16"),
        (b"stop n\nA,A 1200\nB,B 800\n", "delimiter=%20"),
        (b"stop   n\n  AA 1200\nBB  800\n", "type=whitespace"),
        (b"stop::n\n01012::1200\n077::800\n", "type=regexp&delimiter=::"),
        (b"stop\tn\nAA\t12,500\nBB\t861,250\n", "delimiter=%5Ct&decimalPoint=,"),
        (b"stop;n\nAA;;12,500\nBB;861,250\n", "delimiter=;&decimalPoint=,&skipEmptyFields=Yes"),
        (b"AA,1200\nBB,800\n", "useHeader=No"),
        (b"stop,n\nZZ,1\nstop,n\nAA,1200\n", "skipLines=2"),
        (b"stop,n\n'A,A',1200\n\"B,800\n", "quote='&escape='"),
        (b'stop,n\n"A,1200\nB",800\n', "quote=&escape="),
        (b'stop,n\n"A\\"A",1200\n', "escape=%5C"),
    ],
)
def test_a_text_layers_own_settings(tmp_path, text, settings):
    (tmp_path / "t.txt").write_bytes(text)
    uri = f"{(tmp_path / 't.txt').as_uri()}?geomType=none&{settings}"
    layer = loaded(uri, "delimitedtext")
    stop, count = layer.fields().names()
    shown = rows(layer)
    for table in (opened(layer), opened(f"delimitedtext://{uri}")):
        frame = table.read([stop, count], numeric=[count])
        assert [text.lstrip("0") for text in texts(frame[stop])] == shown[stop].astype(str).tolist()
        assert numbers(frame[count], table.decimal).tolist() == shown[count].tolist()


@pytest.fixture
def taps(tmp_path):
    frame = pd.DataFrame({"card": [f"c{n}" for n in range(60)], "lon": 10.5, "lat": 50.5})
    frame["stop"] = [f"{n % 7:05}" for n in range(60)]
    frame["route"] = [("07", "7", "7A", "")[n % 4] for n in range(60)]
    frame["paid"] = [("yes", "no")[n % 3 == 0] for n in range(60)]
    frame["time"] = [f"2026-03-{1 + n % 5:02} {n % 24:02}:00:00" if n != 9 else "" for n in range(60)]
    frame.to_csv(tmp_path / "taps.csv", index=False)
    return tmp_path / "taps.csv"


FILTERS = [
    "route = '7'",
    "route LIKE '0%' OR route IS NULL",
    "route IN ('7A', '07') AND NOT (stop > 2 AND stop < 5)",
    "stop = '3'",
    "stop + lat > 53.6",
    "paid",
    "time >= '2026-03-03' AND time < '2026-03-05'",
    "time > '2026-03-02 06:00:00'",
    "time BETWEEN to_datetime('2026-03-02T01:00:00') AND to_datetime('2026-03-04T03:00:00')",
    "hour(time) < 6",
    "$id > 30",
    "false",
]


def cards(table):
    return texts(table.read(["card"])["card"]).tolist()


@pytest.mark.parametrize("text", FILTERS)
def test_a_filter_picks_the_rows_that_qgis_picks(taps, text):
    uri = f"{taps.as_uri()}?geomType=none&subset={quote(text)}"
    layer = loaded(uri, "delimitedtext")
    expected = [feature["card"] for feature in layer.getFeatures()]
    assert len(expected) < 60
    assert cards(opened(layer)) == cards(opened(f"delimitedtext://{uri}")) == expected
    assert not isinstance(opened(layer), FeatureTable)

    layer = loaded(converted(taps, "taps.gpkg", typed=True))
    expected = [feature["card"] for feature in layer.getFeatures(QgsFeatureRequest().setFilterExpression(text))]
    assert cards(opened(QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression=text))) == expected


@pytest.mark.parametrize("trim", ["No", "Yes"])
@pytest.mark.parametrize("text", ["mode = 'Bus'", "mode = ' Bus'", "mode <> 'Bus'", "mode LIKE '%s'", "mode", "n > 3"])
def test_a_filter_sees_the_spaces_that_qgis_sees(tmp_path, text, trim):
    modes = ["Bus", " Bus", "Bus ", ' "Bus"', '" Bus"', '"Bus, ""night"", "', "", "0"]
    lines = "".join(f' "c{n}",{mode}, {n}\n' for n, mode in enumerate(modes))
    (tmp_path / "t.csv").write_text(f"card,mode,n\n{lines}")
    uri = f"{(tmp_path / 't.csv').as_uri()}?geomType=none&trimFields={trim}&subset={quote(text)}"
    layer = loaded(uri, "delimitedtext")
    expected = [feature["card"] for feature in layer.getFeatures()]
    assert cards(opened(layer)) == cards(opened(f"delimitedtext://{uri}")) == expected


@pytest.mark.parametrize("way", ["filter", "expression", "virtual field"])
@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ("geomType=none&booleanTrue=Y&booleanFalse=N", "paid", ["a", "c"]),
        ("geomType=none&field=fare:double", "fare > 1", ["c"]),
        ("xField=lon&yField=lat&crs=EPSG:4326", "paid = 'Y'", ["a"]),
    ],
)
def test_a_filter_sees_the_values_that_the_layers_settings_give(tmp_path, settings, text, expected, way):
    (tmp_path / "t.csv").write_text('card,paid,fare,lon,lat\na,Y,"1,5",10,50\n\nb,N,0.5,10,50\nc,Y,2.5,NA,NA\n')
    layer = source = loaded(f"{(tmp_path / 't.csv').as_uri()}?{settings}", "delimitedtext")
    if way == "expression":
        source = QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression=text)
    else:
        assert layer.setSubsetString(text)
        assert [feature["card"] for feature in layer.getFeatures()] == expected
    if way == "virtual field":
        layer.addExpressionField("1", QgsField("virtual"))
    assert cards(opened(source)) == expected


def test_a_filter_that_qgis_cannot_use_is_refused(taps):
    with pytest.raises(InputError, match="cannot use the filter"):
        opened(f"delimitedtext://{taps.as_uri()}?geomType=none&subset={quote('route = = 7')}")


def test_a_selection_in_a_filtered_text_layer(taps):
    layer = loaded(f"{taps.as_uri()}?geomType=none", "delimitedtext")
    layer.setSubsetString("stop > 3")
    layer.selectByExpression("route = '7A'")
    expected = [f["card"] for f in layer.getFeatures() if f["route"] == "7A"]
    assert cards(opened(QgsProcessingFeatureSourceDefinition(layer.id(), True))) == expected != []


@pytest.mark.parametrize("name", ["taps.gpkg", "taps.sqlite"])
@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("route = '7A' LIMIT 4", 4),
        ("route = '7A' ORDER BY card DESC LIMIT 4 OFFSET 2", 4),
        ("route = '7A' -- the night bus", 15),
        ("-- both\nroute = '7A' -- at night\nOR route = '7'", 30),
        ("route = '7A' /* at night */", 15),
        ("route = '7A' OR card = '--'", 15),
        ("stop IN (SELECT stop FROM taps WHERE card = 'c1')", 9),
        ("SELECT * FROM taps WHERE route = '7A'", 15),
        ("select card, route from taps where route = '7A' limit 5", 5),
        ("-- night\nSELECT * FROM taps WHERE route = '7A'", 15),
    ],
)
def test_a_filter_in_sql(taps, name, text, count):
    layer = loaded(converted(taps, name))
    assert layer.setSubsetString(text)
    shown = [feature["card"] for feature in layer.getFeatures()]
    assert len(shown) == count
    assert cards(opened(layer)) == shown
    part = QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression="card > 'c2'")
    assert cards(opened(part)) == [card for card in shown if card > "c2"]
    layer.selectByIds([feature.id() for feature in layer.getFeatures()][1:3])
    assert cards(opened(QgsProcessingFeatureSourceDefinition(layer.id(), True))) == shown[1:3]


def test_a_missing_field_names_the_layer_that_has_it(taps):
    path = converted(taps, "two.gpkg", "-select", "route", "-nln", "a")
    converted(taps, "two.gpkg", "-update", "-nln", "b")
    with pytest.raises(InputError, match=r"add \|layername=b"):
        opened(str(path)).field("card")


@pytest.mark.parametrize("name", ["taps.gpkg", "taps.parquet", "taps.fgb"])
@pytest.mark.parametrize("text", ["card = 'c1'", "route = '7A'", "time >= '2026-03-03T00:00:00'", "time IS NULL"])
def test_a_files_own_filter_picks_the_rows_that_qgis_picks(taps, name, text):
    taps.write_text(taps.read_text().replace("c2,", "C1,"))
    layer = loaded(converted(taps, name, typed=True))
    assert layer.setSubsetString(text)
    table = opened(layer)
    assert not isinstance(table, FeatureTable)
    assert cards(table) == [feature["card"] for feature in layer.getFeatures()]
    assert len(table.read(["time"])) < 60


@pytest.mark.parametrize("name", ["taps.gpkg", "taps.shp", "taps.parquet", "taps.fgb", "taps.geojson", "taps.csv"])
def test_a_filter_a_selection_and_a_limit_together(taps, name):
    layer = loaded(taps if name == taps.name else converted(taps, name))
    layer.setSubsetString("paid = 'yes'")
    assert cards(opened(layer)) == [feature["card"] for feature in layer.getFeatures()]
    layer.selectByExpression("route = '7A'")
    expected = [f["card"] for f in layer.getFeatures() if f["route"] == "7A" and f["stop"] > "00001"]
    source = QgsProcessingFeatureSourceDefinition(layer.id(), True, 4, filterExpression="stop > '00001'")
    assert cards(opened(source)) == expected[:4]
    layer.removeSelection()
    assert cards(opened(source)) == []


def test_packed_text_by_path_and_as_a_layer(taps):
    packed = taps.with_name("taps.csv.gz")
    packed.write_bytes(gzip.compress(taps.read_bytes()))
    (taps.parent / "week").mkdir()
    for day in "12":
        shutil.copy(taps, taps.parent / "week" / f"{day}.csv")
    week = shutil.make_archive(str(taps.parent / "week"), "zip", taps.parent / "week")
    whole = [str(taps.parent / "week"), week, loaded(week), loaded(taps.parent / "week")]
    assert [len(cards(opened(value))) for value in whole] == [120] * 4
    one = [str(packed), loaded(packed), loaded(f"/vsizip/{week}/2.csv"), loaded(f"{week[:-4]}|layername=2")]
    assert [len(cards(opened(value))) for value in one] == [60] * 4


@pytest.mark.parametrize("way", ["whole", "filtered", "by feature"])
@pytest.mark.parametrize("cut", ["t.dbf", "t.shp", "t.csv.gz"])
def test_a_cut_off_layer_is_refused(tmp_path, cut, way):
    text = "card,lon,lat\n" + "".join(f"c{n * 7919 % 10007},10.{n},50\n" for n in range(10_000))
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    converted(tmp_path / "t.csv", "t.shp")
    (tmp_path / cut).write_bytes((content := (tmp_path / cut).read_bytes())[: len(content) // 2])
    layer = loaded(tmp_path / cut.replace("dbf", "shp"))
    layer.setSubsetString("card <> ''" * (way == "filtered"))
    if way == "by feature":
        layer.addExpressionField("1", QgsField("virtual"))
    with pytest.raises(InputError, match="cannot be read to its end"):
        read_layer(opened(layer), ["card"])


def test_a_shapefile_in_the_encoding_that_it_or_its_layer_states(tmp_path):
    (tmp_path / "t.csv").write_text("WKT,card\nPOINT (1 2),Moscow\n")
    path = converted(tmp_path / "t.csv", "t.shp")
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"Moscow", "Москва".encode("cp1251")))
    layer = loaded(path)
    layer.setProviderEncoding("windows-1251")
    assert cards(opened(layer)) == ["Москва"]
    path.with_suffix(".cpg").write_text("1251")
    (tmp_path / "t.csv").unlink()
    assert cards(opened(str(tmp_path))) == ["Москва"]


def test_processings_setting_for_invalid_geometries(tmp_path):
    shapes = ["POLYGON ((0 0, 1 0, 1 1, 0 0))", "POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))"]
    (tmp_path / "t.csv").write_text("WKT,card,n\n" + "".join(f'"{s}",c{n},50\n' for n, s in enumerate(shapes)))
    layer, checks = loaded(converted(tmp_path / "t.csv", "t.gpkg")), Qgis.InvalidGeometryCheck
    assert cards(opened(layer)) == ["c0", "c1"]
    with pytest.raises(InputError, match=r"Row 2: 'Self-intersection.*Fix geometries"):
        cards(opened(layer, checks.AbortOnInvalid))
    own = Qgis.ProcessingFeatureSourceDefinitionFlag.OverrideDefaultGeometryCheck
    source, log = QgsProcessingFeatureSourceDefinition(layer.id(), False, -1, own, checks.SkipInvalid), Log()
    result = run("privatizestopcounts", log, INPUT=source, COUNT_FIELDS="n", ID_FIELD="card", EPSILON=EXACT)
    assert rows(result["OUTPUT"])["card"].tolist() == ["c0"]
    assert "1 features were skipped" in log


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_source_needs_its_layer_no_more_once_it_is_made(taps, in_memory):
    layer = QgsVectorLayer(str(converted(taps, "taps.gpkg")))
    layer = QgsProject.instance().addMapLayer(layer.materialize(QgsFeatureRequest()) if in_memory else layer)
    source, read = Source("INPUT", layer, QgsProcessingContext()), []
    QgsProject.instance().clear()
    worker = threading.Thread(target=lambda: read.extend(cards(source.open())))
    worker.start()
    worker.join()
    assert len(read) == 60


def test_the_parameters_for_formats(tmp_path):
    (tmp_path / "t.csv").write_bytes('stop,n,lon,lat\nBø,"1,204",10,50\n'.encode("cp1252"))
    values = {"INPUT": tmp_path / "t.csv", "COUNT_FIELDS": "n", "ID_FIELD": "stop", "EPSILON": EXACT}
    for name, value in (("ENCODING", "windows-1252"), ("DECIMAL_MARK", "point")):
        with pytest.raises(QgsProcessingException, match=name):
            run("privatizestopcounts", **values)
        values[name] = value
    assert rows(run("privatizestopcounts", **values)["OUTPUT"])[["stop", "noisy_count"]].to_numpy().tolist() == [
        ["Bø", 1204]
    ]
