"""The manual's examples run, and its links and limits are right."""

import re
import shlex
import subprocess
from pathlib import Path

import geopandas
import pandas as pd
import pytest

from transit_privacy.core import limits, sample_city

ROOT = Path(__file__).parents[1]
JOBS = ("stops", "trips", "loads", "traffic", "stream", "cloaking", "packaging", "summaries", "ledger")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("python.md", "python"):
        exec(block, names)
    assert names["feed"].tick == 61


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^#)]+)[^)]*\)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize("job", JOBS)
def test_each_job_has_a_page_of_the_same_form(job):
    page = (ROOT / "docs" / f"{job}.md").read_text(encoding="utf-8")
    headings = ["What you need", "What to press", "What you get", "How far to trust it"]
    assert re.findall(r"^## (.*)", page, re.M)[:4] == headings
    picture = re.search(r"!\[.*\]\((.*)\)", page)[1]
    assert (ROOT / "docs" / picture).stat().st_size < 200_000
    assert f"(docs/{job}.md)" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_commands_of_the_tutorial_and_the_jobs_run(tmp_path):
    for page in ("tutorial", *JOBS):
        for command in "".join(blocks(f"{page}.md", "sh")).replace("\\\n", "").splitlines():
            arguments = shlex.split(command)[1:]
            if "createsampledata" in command:
                arguments.append("SCALE=0.3")
            subprocess.run([ROOT / "scripts/qgis-process", *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "package/index.html").exists()


def test_every_limit_is_documented():
    page = (ROOT / "docs/files.md").read_text(encoding="utf-8").lower()
    for limit in vars(limits).values():
        if isinstance(limit, limits.Limit):
            assert f"| {limit.what.lower()} | {limit.most:,} |" in page


@pytest.fixture(scope="module")
def standard_tables(tmp_path_factory):
    """The sample city in the columns of TIDES and GTFS-ride. Returns the folder and the true boardings."""
    folder, city = tmp_path_factory.mktemp("standards"), sample_city(0.2)
    taps, fixes = city.taps.table, city.positions.to_frame()
    city.gtfs["stops"].to_csv(folder / "stops.txt", index=False)
    city.streets.to_frame().to_file(folder / "roads.gpkg")

    def iso(times):
        return times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")

    fares = pd.concat(
        pd.DataFrame({"event_timestamp": iso(taps[f"tap_{end}_time"]), "stop_id": taps[f"tap_{end}_stop"]}).assign(
            fare_action=action, token_id=taps["card_id"], service_date="2026-03-02"
        )
        for end, action in (("on", "Enter"), ("off", "Exit"))
    )
    fares.assign(transaction_id=range(len(fares))).to_csv(folder / "fare_transactions.csv", index=False)
    visits = taps.groupby(["route_id", "tap_on_stop"]).size().reset_index()
    visits.columns = ["trip_id_performed", "stop_id", "boarding_1"]
    visits.assign(trip_stop_sequence=1).to_csv(folder / "stop_visits.csv", index=False)
    visits.columns = ["trip_id", "stop_id", "boardings"]
    visits.assign(stop_sequence=1, record_use=0, alightings=0).to_csv(folder / "board_alight.txt", index=False)
    locations = {"event_timestamp": iso(fixes["timestamp"]), "vehicle_id": fixes["vehicle_id"]}
    locations |= {"location_ping_id": fixes.index, "latitude": fixes.geometry.y, "longitude": fixes.geometry.x}
    pd.DataFrame(locations).to_csv(folder / "vehicle_locations.csv", index=False)
    return folder, len(taps)


@pytest.mark.parametrize("command", blocks("files.md", "sh"), ids=lambda command: re.search(r"INPUT=(\S+)", command)[1])
def test_the_standard_tables_work_as_the_manual_says(standard_tables, command):
    folder, boardings = standard_tables
    arguments = shlex.split(command.replace("\\\n", ""))[1:]
    subprocess.run([ROOT / "scripts/qgis-process", *arguments], cwd=folder, check=True)
    output = folder / arguments[-1].removeprefix("OUTPUT=")
    counts = geopandas.read_file(output, layer=output.stem).filter(like="noisy_count").iloc[:, 0]
    if "replay" in command:
        assert counts.max() > 3
    else:
        assert 0.7 * boardings < counts.sum() < 1.2 * boardings
