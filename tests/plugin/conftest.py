import gc

import pytest
from qgis.core import QgsProcessingContext, QgsProject, QgsVectorLayer
from qgis.PyQt import sip

import transit_privacy
from support.outputs import write_stops
from support.qgis import run


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    """The real provider, loaded as QGIS loads it."""
    plugin = transit_privacy.classFactory(None)
    plugin.initGui()
    yield qgis_app.processingRegistry().providerById("transitprivacy")
    QgsProject.instance().clear()
    plugin.unload()
    gc.collect()  # the widgets of a closed dialog still hold layers
    # QGIS never frees the exception of a refused run, which holds the test's layers. They must close before QGIS.
    kinds = (QgsVectorLayer, QgsProcessingContext)
    for thing in gc.get_objects():
        if isinstance(thing, kinds) and not sip.isdeleted(thing) and sip.ispyowned(thing):
            sip.delete(thing)


@pytest.fixture(scope="session")
def city(provider, tmp_path_factory):
    """The files of a small sample city, by output name."""
    return run("createsampledata", SCALE=0.3, OUTPUT=tmp_path_factory.mktemp("city") / "city.gpkg")


@pytest.fixture
def stops(tmp_path):
    return write_stops(tmp_path)
