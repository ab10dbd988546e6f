import pytest
from qgis.core import QgsProject

import transit_privacy


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    """The real provider, loaded as QGIS loads it."""
    plugin = transit_privacy.classFactory(None)
    plugin.initGui()
    yield qgis_app.processingRegistry().providerById("transitprivacy")
    QgsProject.instance().clear()
    plugin.unload()
