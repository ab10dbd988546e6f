"""A new user's first minutes, inside the QGIS desktop: `qgis --code` runs it, from test_packages.py.

It installs PLUGIN_ZIP, and leaves outcome.txt and screenshots in the working folder.
"""

import faulthandler
import os
import sys
import time
import traceback
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDateTimeRange,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsVectorFileWriter,
)
from qgis.PyQt.QtCore import QDateTime, QObject, Qt, QThreadPool, QTimer, QUrl, pyqtSlot
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QDialogButtonBox, QTextEdit
from qgis.utils import iface

PROJECT = QgsProject.instance()
OPTIONAL = Qgis.ProcessingParameterFlag.Optional
BY_DEFAULTS_ALONE = (
    "privatizestopcounts",
    "chooseepsilon",
    "privatizetrips",
    "cloakingwindowband",
    "cloaktimestamps",
    "assessrisk",
    "privatizetraffic",
)


def wait(done=lambda: True):
    deadline = time.monotonic() + 120
    for _ in range(10):
        QgsApplication.processEvents()
    while not done():
        assert time.monotonic() < deadline, "timed out"
        QgsApplication.processEvents()
        time.sleep(0.01)


def pause():
    """As a person's pause does, it ends the idle threads. Every layer can still be projected after it."""
    for pool in (QgsApplication.taskManager().threadPool(), QThreadPool.globalInstance()):
        wait(lambda pool=pool: pool.waitForDone(10))
    other = QgsCoordinateReferenceSystem("EPSG:3395")
    for layer in PROJECT.mapLayers().values():
        QgsCoordinateTransform.invalidateCache()
        assert not layer.isSpatial() or QgsCoordinateTransform(layer.crs(), other, PROJECT).isValid(), layer.name()


def screenshot(name):
    """A refresh starts from a timer, so a canvas that is not drawing may not have begun."""
    canvas, started = iface.mapCanvas(), []
    canvas.stopRendering()
    connection = canvas.renderStarting.connect(lambda: started.append(True))
    canvas.refresh()
    wait(lambda: started and not canvas.isDrawing())
    canvas.renderStarting.disconnect(connection)
    iface.mainWindow().grab().save(f"{name}.png")


def algorithm(name):
    return QgsApplication.processingRegistry().createAlgorithmById(f"transitprivacy:{name}")


def log_of(dialog):
    return dialog.findChild(QTextEdit, "txtLog").toPlainText()


def open_dialog(name, **typed):
    dialog = algorithm(name).createCustomParametersWidget(iface.mainWindow())
    dialog.resize(980, 820)
    dialog.show()
    dialog.setParameters(typed)
    wait()
    dialog.grab().save(f"dialog_{name}.png")
    return dialog


def press_run(dialog):
    outcomes = []
    dialog.algorithmFinished.connect(lambda worked, results: outcomes.append((worked, results)))
    dialog.runButton().click()
    wait(lambda: outcomes)
    return outcomes[0]


def run_from_dialog(name, **typed):
    """Presses Run with what the dialog offers and what is `typed`. Returns the results and the new layers."""
    before = set(PROJECT.mapLayers())
    dialog = open_dialog(name, **typed)
    worked, results = press_run(dialog)
    assert worked, log_of(dialog)
    with Path("logs.txt").open("a", encoding="utf-8") as logs:
        logs.write(log_of(dialog))
    dialog.close()
    pause()
    return results, [layer for key, layer in PROJECT.mapLayers().items() if key not in before]


def show_only(layers):
    for node in PROJECT.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() in layers)
        node.setExpanded(node.layer() in layers)


def looks():
    """Each layer's legend, and whether it is animated."""
    return {
        key: ([item.label() for item in layer.renderer().legendSymbolItems()], layer.temporalProperties().isActive())
        for key, layer in PROJECT.mapLayers().items()
        if layer.isSpatial()
    }


def play(layer):
    """The map differs from hour to hour."""
    canvas, images = iface.mapCanvas(), []
    for hour in ("06:30", "08:15"):
        moment = QDateTime.fromString(f"2026-03-02T{hour}:00", Qt.DateFormat.ISODate)
        canvas.setTemporalRange(QgsDateTimeRange(moment, moment.addSecs(60), True, False))
        screenshot(f"map_stream_{hour[:2]}")
        images.append(canvas.grab().toImage())
    canvas.setTemporalRange(QgsDateTimeRange(QDateTime(), QDateTime()))
    assert layer.temporalProperties().isActive()
    assert images[0] != images[1]


def run_batch(name, rows):
    """Types each row into the batch table, whose other cells stay as they come, and presses Run."""
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    dialog = BatchAlgorithmDialog(algorithm(name), iface.mainWindow())
    dialog.show()  # QGIS deletes a hidden dialog once its run has ended
    table = dialog.mainWidget()
    table.addRow(len(rows) - 1)
    outputs = []
    for number, row in enumerate(rows):
        for key, column in table.parameter_to_column.items():
            if key in row and dialog.algorithm().parameterDefinition(key).isDestination():
                table.tblParameters.cellWidget(number + 1, column).setValue(row[key])
                outputs.append(Path(row[key]))
            elif key in row:
                table.wrappers[number][column].setParameterValue(row[key], table.processing_context)
    dialog.runButton().click()
    wait(lambda: not dialog.cancelButton().isEnabled() and not QgsApplication.taskManager().countActiveTasks())
    assert outputs and all(path.exists() for path in outputs), (name, log_of(dialog))
    dialog.close()
    pause()


def offered_by(name, **typed):
    """The layers, fields and period that the usual dialog picks."""
    dialog = open_dialog(name, **typed)
    values = dialog.createProcessingParameters()
    inputs = [d for d in dialog.algorithm().parameterDefinitions() if not d.isDestination()]
    picked = {d.name(): values[d.name()] for d in inputs if values[d.name()] not in (d.defaultValue(), None, "", [])}
    dialog.close()
    return picked


def a_batch_of_each_algorithm(streets):
    provider = QgsApplication.processingRegistry().providerById("transitprivacy")
    Path("batch").mkdir()
    centre = streets.extent().center()
    ends = {
        name: f"{centre.x() + east},{centre.y()} [EPSG:4326]"
        for name, east in (("START_POINT", 0), ("END_POINT", 0.01))
    }
    for each in provider.algorithms():
        outputs = [d for d in each.destinationParameterDefinitions() if not d.flags() & OPTIONAL] or [
            each.parameterDefinition("OUTPUT")
        ]
        suffixes = {"folderDestination": "", "fileDestination": ".pdf"}
        paths = {d.name(): here(f"batch/{each.name()}_{d.name()}{suffixes.get(d.type(), '.gpkg')}") for d in outputs}
        small = {"SCALE": 0.1} if each.name() == "createsampledata" else {}
        offered = offered_by(each.name(), **(ends if each.parameterDefinition("END_POINT") else {}))
        assert offered.get("CELLS", streets.id()) == streets.id(), each.name()  # and not a release's model of them
        run_batch(each.name(), [offered | small | paths])
    written = {path.stem.rpartition("OUTPUT_")[2] for path in Path("batch").glob("privatizetrips_OUTPUT_*")}
    assert written == {"areas", "totals", "model", "statement"}
    assert Path("batch/createsampledata_OUTPUT_gtfs.zip").exists()


def batch_of_twelve_months():
    """Under a ceiling of 1, which only separate periods can meet."""
    rows = []
    for month in range(1, 13):
        source = Path(f"month_{month}.csv").resolve()
        source.write_text(f"stop_id,riders,lon,lat\nA,{100 + month},4,45\nB,3,5,45\n")
        period = {
            "START": f"2025-{month:02}-01T00:00:00",
            "END": f"{2025 + month // 12}-{month % 12 + 1:02}-01T00:00:00",
        }
        rows.append({"INPUT": str(source), "COUNT_FIELDS": ["riders"], **period, "OUTPUT": f"{source}.gpkg"})
    run_batch("privatizestopcounts", rows)
    assert len(list(Path().glob("month_*_statement.html"))) == 12


def batch_of_a_model(city):
    values = offered_by("Taps to stop map")
    fields = [values[name] for name in ("PERSON_FIELD", "TIME_FIELD", "ORIGIN_FIELD", "STOP_ID_FIELD")]
    assert fields == ["card_id", "tap_on_time", "tap_on_stop", "stop_id"]
    assert (values["INPUT"], values["STOPS"]) == (city["OUTPUT_TAPS"], city["OUTPUT"])
    rows = [
        values | {"START": f"2026-03-0{day}", "END": f"2026-03-0{day + 1}", "stop_map": here(f"day_{day}.gpkg")}
        for day in (2, 3)
    ]
    run_batch("Taps to stop map", rows)


def here(name):
    return str(Path(name).resolve())


def from_a_file_to_a_package_and_a_map_of_change(taps, stops, dates, zone):
    """Four dialogs, in which only the files, the periods and the names are typed. `dates` bound two periods."""
    first, middle, last = (QDateTime.fromString(f"{date}T00:00:00", Qt.DateFormat.ISODate) for date in dates)
    files = {"INPUT": taps, "STOPS": stops}
    earlier, layers = run_from_dialog(
        "privatizetrips", **files, START=first, END=middle, TIME_ZONE=zone, OUTPUT=loaded("first.gpkg")
    )
    show_only(layers)
    screenshot("map_first")
    run_from_dialog("packagerelease", TITLE="Boardings", PUBLISHER="City Transit", OUTPUT=here("package"))
    assert all(Path("package", name).exists() for name in ("index.html", "report.pdf", "datapackage.json"))

    later = {"SAME_AS": earlier["OUTPUT"], "START": middle, "END": last, "OUTPUT": loaded("second.gpkg")}
    run_from_dialog("privatizetrips", INPUT=taps, **later)
    _, layers = run_from_dialog("summarizerelease")
    assert "Set otherwise" not in Path("logs.txt").read_text(encoding="utf-8")
    (change,) = (layer for layer in layers if layer.isSpatial())
    assert change.featureCount() > 0
    assert "No clear change (within the noise)" in looks()[change.id()][0]
    show_only(layers)
    screenshot("map_change")


def loaded(name):
    return QgsProcessingOutputLayerDefinition(here(name), PROJECT)


def what_a_dialog_shows():
    """Its few inputs and outputs, a mistake in the words of its labels, and the manual."""
    dialog = open_dialog("privatizetrips", TIME_ZONE="Mars")
    widgets = {name: wrapper.wrappedWidget() for name, wrapper in dialog.mainWidget().wrappers.items()}
    assert [name for name, widget in widgets.items() if widget.isVisible()] == dialog.algorithm().SHOWN.split()
    labels = {name: wrapper.wrappedLabel() for name, wrapper in dialog.mainWidget().wrappers.items()}
    assert [name for name in ("PERSON_FIELD", "STOPS", "SAME_AS") if "optional" in labels[name].text()] == ["SAME_AS"]
    assert not press_run(dialog)[0]
    assert "“Time zone” 'Mars' is not known" in log_of(dialog)

    browser = Browser()
    QDesktopServices.setUrlHandler("file", browser.open)
    dialog.buttonBox().button(QDialogButtonBox.StandardButton.Help).click()
    QDesktopServices.unsetUrlHandler("file")
    assert browser.page.name == "trips.html"
    assert "Privatize trip records" in browser.page.read_text(encoding="utf-8")
    dialog.close()


class Browser(QObject):
    @pyqtSlot(QUrl)
    def open(self, url):
        self.page = Path(url.toLocalFile())


def install():
    import pyplugin_installer

    iface.mainWindow().resize(1400, 860)
    pyplugin_installer.instance().installFromZipFile(os.environ["PLUGIN_ZIP"])


def first_minutes():
    install()
    city, layers = run_from_dialog("createsampledata")
    what_a_dialog_shows()
    screenshot("map_createsampledata")
    (streets,) = (layer for layer in layers if layer.name() == "Sample streets")
    for name in (*BY_DEFAULTS_ALONE, "replaytrajectorystream"):
        results, layers = run_from_dialog(name)
        main = PROJECT.mapLayer(results["OUTPUT"])
        assert main.featureCount() > 0, name
        assert main.renderer().type() == "RuleRenderer", name
        show_only([*layers, streets])
        screenshot(f"map_{name}")
        if name == "cloakingwindowband":
            dialog = open_dialog("cloaktimestamps")
            assert dialog.createProcessingParameters()["BAND"] == main.id()
            dialog.close()
    assert not iface.mapCanvas().mapSettings().isTemporal()  # releases of other periods would be hidden
    play(main)
    copy, _ = run_from_dialog("writerelease", OUTPUT=here("copy.shp"))
    assert Path(copy["OUTPUT_ZONES"]).name == "copy_zones.shp"

    run_from_dialog("writeapprovalmemo", OUTPUT=here("memo.pdf"))
    batch_of_a_model(city)
    a_batch_of_each_algorithm(streets)

    taps, plain = PROJECT.mapLayer(city["OUTPUT_TAPS"]), QgsVectorFileWriter.SaveVectorOptions()
    plain.driverName = "CSV"
    QgsVectorFileWriter.writeAsVectorFormatV3(taps, here("taps.csv"), PROJECT.transformContext(), plain)
    dates = ("2026-03-02", "2026-03-04", "2026-03-06")
    from_a_file_to_a_package_and_a_map_of_change(here("taps.csv"), city["OUTPUT"], dates, "UTC")

    run_from_dialog("manageledger", CEILING=1)
    batch_of_twelve_months()
    assert run_from_dialog("manageledger")[0]["TOTAL_PER_BOARDING"] == 1

    run_from_dialog("replaytrajectorystream", OUTPUT=here("traffic.gpkg"))
    assert all(Path(f"traffic_{name}").exists() for name in ("statement.html", "zones.gpkg", "budget.gpkg"))
    before = looks()
    assert PROJECT.write("project.qgz")
    PROJECT.clear()
    assert PROJECT.read("project.qgz")
    assert looks() == before
    assert PROJECT.mapLayersByName("traffic") + PROJECT.mapLayersByName("Traffic (to publish), from 2026-03-02")
    screenshot("map_reopened")
    stops_in_another_city()
    stops_on_both_sides_of_180()


def stops_in_another_city():
    """The map goes there. It then stays where the user puts it, while a part of the result is in view."""
    canvas = iface.mapCanvas()
    Path("far.csv").write_text("stop_id,riders,lon,lat\nA,500,-122.3,47.6\nB,900,-122.2,47.7\n")
    files = {"INPUT": here("far.csv"), "LEDGER": here("far.sqlite")}
    layer = PROJECT.mapLayer(run_from_dialog("privatizestopcounts", **files, COUNT_FIELDS=["riders"])[0]["OUTPUT"])
    screenshot("map_far")
    whole = canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
    assert canvas.extent().contains(whole) and canvas.extent().height() < 3 * whole.height()
    canvas.zoomByFactor(0.5)
    chosen = canvas.extent().center(), round(canvas.scale())
    run_from_dialog("privatizestopcounts", **files, COUNT_FIELDS=["riders"])
    assert (canvas.extent().center(), round(canvas.scale())) == chosen


def stops_on_both_sides_of_180():
    PROJECT.clear()
    Path("islands.csv").write_text("stop_id,riders,lon,lat\nA,500,179.99,-16.8\nB,900,-179.99,-16.81\n")
    files = {"INPUT": here("islands.csv"), "LEDGER": here("islands.sqlite")}
    run_from_dialog("privatizestopcounts", **files, COUNT_FIELDS=["riders"])
    screenshot("map_islands")
    assert PROJECT.crs().authid() == "EPSG:3832"
    assert 2000 < iface.mapCanvas().extent().width() < 10_000


def main():
    with Path("outcome.txt").open("w", encoding="utf-8") as outcome:
        sys.excepthook = lambda *error: traceback.print_exception(*error, file=outcome)  # QGIS would open a dialog
        faulthandler.enable(outcome)
        faulthandler.dump_traceback_later(int(os.environ.get("PATIENCE", 900)), file=outcome, exit=True)
        try:
            first_minutes()
            outcome.write("done")
        except BaseException:
            traceback.print_exc(file=outcome)
    os._exit(0)


QTimer.singleShot(0, main)
