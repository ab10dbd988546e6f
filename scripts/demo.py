"""Does the whole job on the sample city, and draws the results. Started by scripts/demo."""

import sys
from pathlib import Path

import pandas as pd
from picture import save_map
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback

import transit_privacy

UTC = {"TIME_ZONE": "UTC"}  # a GeoPackage's times need a zone


class Demo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "maps").mkdir(parents=True, exist_ok=True)
        raw = {f"OUTPUT_{name.upper()}": str(folder / "private" / f"{name}.csv") for name in ("taps", "positions")}
        self.city = self.run("createsampledata", "private/city.gpkg", **raw)

    def run(self, algorithm: str, output: str, **parameters: object) -> dict[str, str]:
        instance = QgsApplication.processingRegistry().createAlgorithmById(f"transitprivacy:{algorithm}")
        print(f"{instance.displayName()}: {output}")
        parameters |= {
            "OUTPUT": str(self.folder / output),
            "DIAGNOSTICS": str(self.folder / "private" / f"{Path(output).stem}_diagnostics.html"),
            "LEDGER": str(self.folder / "private" / "ledger.sqlite"),
        }
        return instance.run(parameters, QgsProcessingContext(), QgsProcessingFeedback(), {}, False)[0]

    def draw(self, name: str, *layers: str, at: str | None = None) -> None:
        save_map([*layers, self.city["OUTPUT_STREETS"]], self.folder / "maps" / f"{name}.png", at)

    def package(self, name: str, release: dict[str, str], title: str) -> None:
        """A package never replaces that of another release, so each run of the demo takes a new folder."""
        number = len(list(self.folder.glob(f"packages/{name}*")))
        output = f"packages/{name}_{number + 1}" if number else f"packages/{name}"
        self.run("packagerelease", output, INPUT=release["OUTPUT"], TITLE=title, PUBLISHER="Sample City Transit")


def taps_to_package_and_change(demo: Demo) -> None:
    """The sample's days are alike, so one route is closed in the second period, to give the map a change to show."""
    taps = pd.read_csv(demo.city["OUTPUT_TAPS"], dtype=str)
    closed = (taps["route_id"] == taps["route_id"].mode()[0]) & (pd.to_datetime(taps["tap_on_time"]).dt.day >= 4)
    raw = demo.folder / "private" / "taps_with_a_closure.csv"
    taps[~closed].to_csv(raw, index=False)

    fields = {"PERSON_FIELD": "card_id", "TIME_FIELD": "tap_on_time", "ORIGIN_FIELD": "tap_on_stop"}
    settings = {"INPUT": str(raw), "STOPS": demo.city["OUTPUT"], **fields, **UTC}
    first = demo.run("privatizetrips", "public/first.gpkg", **settings, START="2026-03-02", END="2026-03-04")
    demo.draw("trips", first["OUTPUT"], first["OUTPUT_AREAS"])
    demo.package("trips", first, "Boardings, 2 and 3 March 2026")

    period = {"START": "2026-03-04", "END": "2026-03-06"}
    second = demo.run("privatizetrips", "public/second.gpkg", **settings, SAME_AS=first["OUTPUT"], **period)
    change = demo.run("summarizerelease", "public/change.gpkg", INPUT=second["OUTPUT"], EARLIER=first["OUTPUT"])
    demo.draw("change", change["OUTPUT"])

    detail = {"DESTINATION_FIELD": "tap_off_stop", "ZONES": demo.city["OUTPUT_ZONES"]}
    detail |= {"TIME_BAND": 180, "BY_DATE": True, "START": "2026-03-02", "END": "2026-03-04"}
    detail |= {"OUTPUT_OD": str(demo.folder / "public/flows.gpkg")}
    zones = demo.run("privatizetrips", "public/zones.gpkg", **settings, **detail)
    demo.draw("flows", zones["OUTPUT_OD"], zones["OUTPUT"])


def route_loads(demo: Demo) -> None:
    """The exits are left out, as a bus system's taps have none."""
    raw = demo.folder / "private" / "entries.csv"
    pd.read_csv(demo.city["OUTPUT_TAPS"], dtype=str).drop(columns=["tap_off_stop", "tap_off_time"]).to_csv(
        raw, index=False
    )
    taps = {"INPUT": str(raw), "PERSON_FIELD": "card_id", "TIME_FIELD": "tap_on_time", "ORIGIN_FIELD": "tap_on_stop"}
    taps |= {"GTFS": demo.city["OUTPUT_GTFS"], "START": "2026-03-02", "END": "2026-03-07"}
    ride = str(demo.folder / "public/gtfs_ride.zip")
    loads = demo.run("privatizeloads", "public/loads.gpkg", **taps, OUTPUT_GTFS_RIDE=ride)
    demo.draw("loads", loads["OUTPUT"])
    demo.draw("loads_0800", loads["OUTPUT_BANDS"], at="2026-03-02T08:15:00")
    demo.package("loads", loads, "Route loads, 2 to 6 March 2026")


def stop_counts(demo: Demo) -> None:
    counts = {"INPUT": demo.city["OUTPUT"], "ID_FIELD": "stop_id"}
    plan = demo.run("chooseepsilon", "private/epsilon.gpkg", **counts, COUNT_FIELD="boardings")
    demo.draw("epsilon", plan["OUTPUT"])
    release = demo.run("privatizestopcounts", "public/stop_counts.gpkg", **counts, COUNT_FIELDS="boardings")
    demo.draw("stop_counts", release["OUTPUT"])


def cloaking(demo: Demo) -> None:
    gtfs = demo.city["OUTPUT_GTFS"]
    windows = demo.run("cloakingwindowband", "public/windows.gpkg", GTFS=gtfs)["OUTPUT"]
    demo.draw("windows", windows)
    taps = {"INPUT": demo.city["OUTPUT_TAPS"], "PERSON_FIELD": "card_id", "TIME_FIELD": "tap_on_time"}
    taps |= {"STOP_FIELD": "tap_on_stop", "GTFS": gtfs}
    demo.draw("risk", demo.run("assessrisk", "private/risk.gpkg", **taps)["OUTPUT"])
    cells = str(demo.folder / "public/cloaked_cells.gpkg")
    cloaked = demo.run("cloaktimestamps", "public/cloaked.gpkg", **taps, BAND=windows, OUTPUT_CELLS=cells)
    demo.draw("cloaked", cloaked["OUTPUT_CELLS"])


def road_traffic(demo: Demo) -> None:
    positions = {"INPUT": demo.city["OUTPUT_POSITIONS"], "PERSON_FIELD": "vehicle_id", "TIME_FIELD": "timestamp"}
    positions |= {"START": "2026-03-02T06:00:00", "END": "2026-03-02T10:00:00", **UTC}
    streets = {"CELLS": demo.city["OUTPUT_STREETS"], "CELL_ID_FIELD": "segment_id"}
    traffic = demo.run("privatizetraffic", "public/traffic.gpkg", **positions, **streets)
    demo.draw("traffic", traffic["OUTPUT"], traffic["OUTPUT_AREAS"])
    demo.package("traffic", traffic, "Road traffic, morning of 2 March 2026")

    stream = demo.run("replaytrajectorystream", "public/stream.gpkg", **positions, **streets)
    demo.draw("stream_0715", stream["OUTPUT_STREETS"], stream["OUTPUT_ZONES"], at="2026-03-02T07:15:00Z")
    demo.draw("stream_busiest", stream["OUTPUT_STREETS"], stream["OUTPUT_ZONES"])
    zones = {"CELLS": demo.city["OUTPUT_ZONES"], "MEASURE": "moves"}
    demo.draw("moves", demo.run("replaytrajectorystream", "public/moves.gpkg", **positions, **zones)["OUTPUT"])


def main(folder: Path) -> None:
    demo = Demo(folder)
    for job in (taps_to_package_and_change, route_loads, stop_counts, road_traffic, cloaking):
        job(demo)
    print(f"\nIn {folder}: packages/ has folders to upload, maps/ images, public/ the releases, private/ the rest.")


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    plugin = transit_privacy.classFactory(None)
    plugin.initProcessing()
    main(Path(sys.argv[1]).resolve())
    application.exitQgis()
