from types import SimpleNamespace
from uuid import uuid4

import numpy as np
import pytest
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingException, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal

from support import postgis
from support.examples import examples
from support.qgis import rows, run
from support.tables import EXACT
from transit_privacy.core import Clock, InputError
from transit_privacy.core.reading.ids import texts
from transit_privacy.core.reading.places import read_layer
from transit_privacy.core.reading.times import TimeReader
from transit_privacy.plugin.reading import batches
from transit_privacy.plugin.reading.features import FeatureTable
from transit_privacy.plugin.reading.postgis import PostgisTable
from transit_privacy.plugin.reading.snapshot import Snapshot
from transit_privacy.plugin.reading.sources import Source

FIELDS = ["id", 'Stop "id"', "riders", "open"]


@pytest.fixture(scope="module")
def database():
    with postgis.server() as server:
        server.sql(
            '''CREATE TABLE stops (id serial PRIMARY KEY, "Stop ""id""" text, riders numeric, open bool,
                seen timestamptz, geom geometry(Point, 4326));
            INSERT INTO stops VALUES (1, '01012', 40, true, '2026-03-14T19:30+05:30', 'POINT (2.5 48.5)'),
                (2, '渋谷', 12.25, false, NULL, 'POINT (2.25 48.75)'), (3, NULL, NULL, NULL, NULL, NULL);
            CREATE TABLE taps AS SELECT n AS id FROM generate_series(1, 400000) AS n;
            CREATE TABLE fewer AS SELECT n AS id FROM generate_series(1, 50000) AS n'''
        )
        yield server
        QgsProject.instance().clear()


def both_ways(database, table):
    """The layer in bulk, and by feature."""
    layer = QgsVectorLayer(f"{database.connection} key=id table={table}", "layer", "postgres")
    fast = Source("INPUT", layer, QgsProcessingContext()).open()
    assert isinstance(fast, PostgisTable)
    return fast, FeatureTable(Snapshot(layer, None, QgsProcessingContext()))


@pytest.mark.parametrize(("where", "count"), [("", 3), ("sql=riders > 20 OR open", 1), ("sql=false", 0)])
def test_bulk_and_features_agree(database, where, count):
    tables = both_ways(database, f'"public"."stops" (geom) {where}')
    fast, slow = (read_layer(table, [*FIELDS, "seen"]) for table in tables)
    assert len(fast.table) == count
    for field in FIELDS:
        assert texts(fast.table[field]).tolist() == texts(slow.table[field]).tolist()
    assert (list(fast.geometry), fast.crs) == (list(slow.geometry), slow.crs)
    np.testing.assert_array_equal(*(TimeReader(tables[0], "seen", Clock("UTC"))(layer.table) for layer in (fast, slow)))


def test_a_query_as_the_table(database):
    fast, _ = both_ways(database, '"(SELECT id, 2 * id AS twice FROM stops)" sql=id > 1')
    assert fast.read(["twice"])["twice"].tolist() == [4, 6]


def test_in_and_out(database):
    source = f'postgres://{database.connection} table="public"."stops" (geom) sql=id < 3'
    target = f'{database.connection} table="public"."release" (geom)'
    run("privatizestopcounts", INPUT=source, COUNT_FIELDS="riders", EPSILON=EXACT, OUTPUT=f"postgres://{target}")
    assert rows(QgsVectorLayer(target, "", "postgres"))["noisy_count"].sum() == 52


def test_a_release_in_a_database_is_taken_until_it_is_edited(database, city):
    target = f'{database.connection} table="public"."trips" (geom)'
    values = examples(city)["privatizetrips"] | {"TIME_BAND": 720, "BY_DATE": True, "TIME_ZONE": "Asia/Kolkata"}
    values |= {"TIME_FIELD": "tap_on_time", "START": "2026-03-02", "END": "2026-03-04"}
    run("privatizetrips", **values, OUTPUT=f"postgres://{target}")
    layer = QgsVectorLayer(target, "", "postgres")
    assert len(rows(run("writerelease", INPUT=layer)["OUTPUT"])) == layer.featureCount()
    database.sql("UPDATE trips SET end_time = start_time")
    with pytest.raises(QgsProcessingException, match="has been edited"):
        run("writerelease", INPUT=layer)


@pytest.fixture
def user(database):
    """QGIS shares connections, and one that a test has broken stays broken. So each has a login of its own."""
    name = f"user_{uuid4().hex}"
    database.sql(f"CREATE ROLE {name} SUPERUSER LOGIN")
    return SimpleNamespace(connection=database.connection.replace("user=analyst", f"user={name}"))


def test_a_restart_during_a_read_in_bulk_is_refused(database, user):
    chunks = both_ways(user, '"public"."taps"')[0].chunks(["id"])
    assert len(next(chunks)) < 400_000
    database.stop()
    database.start()
    with pytest.raises(InputError, match="cannot be read to its end"):
        list(chunks)


class Qgis4Log(QObject):
    """It still has the old signal, but emits only the new one."""

    messageReceived = pyqtSignal(str, str, object)
    messageReceivedWithFormat = pyqtSignal(str, str, object, object)

    def relay(self, message, tag, level):
        self.messageReceivedWithFormat.emit(message, tag, level, 0)


@pytest.fixture(params=["this QGIS's", "QGIS 4's", "silent"])
def log(request, monkeypatch):
    other = Qgis4Log()
    if request.param == "QGIS 4's":
        QgsApplication.messageLog().messageReceived.connect(other.relay)
    if request.param != "this QGIS's":
        monkeypatch.setattr(batches, "QgsApplication", SimpleNamespace(messageLog=lambda: other))
    yield request.param
    if request.param == "QGIS 4's":
        QgsApplication.messageLog().messageReceived.disconnect(other.relay)


@pytest.mark.parametrize("batches_before", [0, 1])
def test_a_database_that_is_lost_in_a_read_by_feature_is_refused(database, user, log, batches_before):
    chunks = both_ways(user, '"public"."fewer"')[1].chunks(["id"])
    assert sum(len(next(chunks)) for _ in range(batches_before)) < 50_000
    database.stop()
    try:
        with pytest.raises(InputError, match="cannot be read to its end") as refusal:
            list(chunks)
    finally:
        database.start()
    assert ("stopped after" in str(refusal.value)) == (log == "silent")


def test_rows_that_have_changed_since_the_layer_was_loaded_are_no_fault(database, user):
    database.sql("CREATE TABLE feed AS SELECT n AS id FROM generate_series(1, 9) AS n")
    table = both_ways(user, '"public"."feed"')[1]
    database.sql("DELETE FROM feed WHERE id > 4")
    assert len(table.read(["id"])) == 4
