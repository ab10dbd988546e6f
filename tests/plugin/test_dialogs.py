"""What someone who is not an expert sees: the inputs, the messages and the manual."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from qgis.core import Qgis, QgsProcessingException

from support.examples import ALGORITHMS, OF_A_RELEASE, examples
from support.qgis import Log, run
from transit_privacy.plugin import labels, manual
from transit_privacy.plugin.parameters import is_advanced

ROOT = Path(__file__).parents[2]
each_algorithm = pytest.mark.parametrize("name", [*ALGORITHMS, *OF_A_RELEASE])


@pytest.fixture
def desktop(monkeypatch):
    monkeypatch.setattr(labels, "is_desktop", lambda: True)


@each_algorithm
def test_at_most_ten_inputs_are_in_sight_and_no_required_one_is_hidden(provider, name):
    definitions = provider.algorithm(name).parameterDefinitions()
    assert 0 < sum(not (is_advanced(d) or d.isDestination()) for d in definitions) <= 10
    assert sum(d.isDestination() and not is_advanced(d) for d in definitions) <= 2
    for hidden in filter(is_advanced, definitions):
        assert hidden.flags() & Qgis.ProcessingParameterFlag.Optional or hidden.defaultValue() is not None


@each_algorithm
def test_a_dialog_passes_on_declared_parameters_only(provider, name):
    """QGIS's dialog fails on any other when Run is pressed."""
    algorithm = provider.algorithm(name)
    assert all(map(algorithm.parameterDefinition, algorithm.preprocessParameters({})))


@each_algorithm
def test_the_period_and_its_zone_are_in_sight(provider, name):
    algorithm = provider.algorithm(name)
    wanted = ["ONE_FIELD_EACH", *(("START", "END", "TIME_ZONE") if algorithm.parameterDefinition("START") else ())]
    assert not any(map(is_advanced, filter(None, map(algorithm.parameterDefinition, wanted))))


@each_algorithm
def test_labels_and_help_have_no_jargon_and_no_names_of_parameters(provider, name):
    algorithm = provider.algorithm(name)
    texts = [algorithm.shortHelpString(), *(output.description() for output in algorithm.outputDefinitions())]
    for definition in algorithm.parameterDefinitions():
        texts += [definition.description(), definition.help(), *getattr(definition, "options", list)()]
    text = " ".join(texts).replace("Cloaking window band", "")
    explained = ["band"] * (name == "cloakingwindowband")
    assert re.findall(r"(?i)\b(?:un)?(tick|band|shrinkage)(?:s|ing)?\b", text) == explained
    assert re.findall(r"\b(?:START|END|[A-Z]+_[A-Z_]+)\b", text) == []


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Set START and END.", "Set “Start of the period” and “End of the period”."),
        ("INPUT (Taps) is missing.", "“Taps” is missing."),
        ("Lower EPSILON.", "Lower “Privacy loss”."),
        ("Set UNIT to trip: it hides less.", "Set “What is hidden” to “One trip”: it hides less."),
        ("See SUM_PARTS.", "See “Sum rows that have the same stop id”."),
        ("The GTFS feed has no CRS.", None),
        ("/data/INPUT/STOPS.csv and STOPS.csv have no field 'END'. Its fields are: START, UNIT.", None),
        ("Field EXTENT is empty.", None),
        ("ZONES is not in the data.", None),
    ],
)
def test_names_become_labels_and_the_users_text_stays(provider, desktop, message, shown):
    wording = labels.Labels(provider.algorithm("privatizetrips"), {"GROUP_VALUES": "bus, ZONES"})
    assert wording.in_line(message) == (shown or message)


def test_an_error_has_labels_in_the_desktop_and_names_elsewhere(city, request):
    values = examples(city)["privatizetrips"] | {"TIME_BAND": 60}
    with pytest.raises(QgsProcessingException, match="need TIME_FIELD"):
        run("privatizetrips", **values)
    request.getfixturevalue("desktop")
    with pytest.raises(QgsProcessingException, match="need “Time”"):
        run("privatizetrips", **values)
    with pytest.raises(QgsProcessingException, match="Look under Advanced Parameters for “Cap on each rider's trips”"):
        run("privatizetrips", **examples(city)["privatizetrips"], MAX_TRIPS=-1)


def test_the_log_has_labels_in_the_desktop(city, desktop):
    log = Log()
    run("privatizetrips", log, **examples(city)["privatizetrips"], TIME_FIELD="tap_on_time", TIME_BAND=5)
    assert "“Trip counts" in log


def test_the_manual_has_each_algorithms_page_and_its_links_work(provider, tmp_path):
    manual.write_manual(tmp_path)
    for name in (*ALGORITHMS, *OF_A_RELEASE):
        algorithm = provider.algorithm(name)
        url = urlsplit(algorithm.helpUrl())
        page = (tmp_path / "docs" / f"{Path(url.path).stem}.html").read_text(encoding="utf-8")
        assert not url.fragment or f'id="{url.fragment}"' in page
        assert algorithm.displayName() in " ".join(page.split()), name
    for page in tmp_path.rglob("*.html"):
        for file, anchor in re.findall(r'(?:href|src)="([^"#:]*)(?:#([^"]*))?"', page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or f'id="{anchor}"' in target.read_text(encoding="utf-8"), (page.name, anchor)


def test_the_manual_loses_no_word(tmp_path):
    manual.write_manual(tmp_path)
    for source in (ROOT / "docs").glob("*.md"):
        prose = re.sub(r"<!--.*?-->|!\[.*?\]|\]\([^)]*\)|```\w+", " ", source.read_text(encoding="utf-8"), flags=re.S)
        page = (tmp_path / "docs" / f"{source.stem}.html").read_text(encoding="utf-8")
        assert set(re.findall("[a-z]{4,}", prose)) <= set(re.findall("[a-z]{4,}", page)), source.name


def test_the_manual_uses_the_labels_that_the_dialogs_show(provider):
    shown = {d.description() for algorithm in provider.algorithms() for d in algorithm.parameterDefinitions()}
    manual_text = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    tables = re.findall(r"^\| In the dialog .*\n.*\n((?:\|.*\n)+)", manual_text, re.M)
    named = set(re.findall(r"^\| (.*?) \|", "".join(tables), re.M))
    assert named and not named - shown
