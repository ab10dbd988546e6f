"""Each algorithm, through every way that QGIS can run it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.core import (
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
)

from support.examples import ALGORITHMS, OF_A_RELEASE, examples
from support.qgis import Log, legend, reopen, run

ROOT = Path(__file__).parents[2]
each_algorithm = pytest.mark.parametrize("name", ALGORITHMS)


def assert_styled(name, output):
    layer = reopen(output)
    assert layer.featureCount() > 0
    assert layer.metadata().title()
    if name not in ("createsampledata", "manageledger"):
        assert legend(layer)
        assert all(legend(layer))  # a layer with no style has one entry, with no label
        assert any(field.alias() for field in layer.fields())


def test_the_examples_cover_the_provider(provider):
    own = [a.name() for a in provider.algorithms() if not isinstance(a, QgsProcessingModelAlgorithm)]
    assert sorted(own) == sorted([*ALGORITHMS, *OF_A_RELEASE])


@pytest.mark.parametrize("name", [*ALGORITHMS, *OF_A_RELEASE])
def test_it_explains_itself(provider, name):
    algorithm = provider.algorithm(name)
    assert algorithm.shortHelpString().startswith("<b>Use this when</b>")
    assert not algorithm.icon().pixmap(16).isNull()
    assert [d.name() for d in algorithm.parameterDefinitions() if not d.help()] == []
    assert not any("SEED" in d.name() for d in algorithm.parameterDefinitions())


@each_algorithm
def test_processing_run(provider, city, name):
    results = run(name, **examples(city)[name])
    assert_styled(name, results["OUTPUT"])
    if name.startswith(("privatize", "cloak", "replay")):
        assert "What is not protected" in Path(results["STATEMENT"]).read_text(encoding="utf-8")
    assert {o.name() for o in provider.algorithm(name).outputDefinitions() if o.type() == "outputNumber"} <= set(
        results
    )


@each_algorithm
def test_a_blank_output_is_skipped(provider, city, name):
    sinks = [d.name() for d in provider.algorithm(name).destinationParameterDefinitions() if d.type() == "sink"]
    blank = {sink: QgsProcessingOutputLayerDefinition("") for sink in sinks if sink != "OUTPUT"}
    results = run(name, **examples(city)[name], **blank)
    assert [sink for sink in sinks if results.get(sink)] == ["OUTPUT"]


@each_algorithm
def test_as_a_child_in_a_model(city, tmp_path, name):
    import processing

    child = QgsProcessingModelChildAlgorithm(f"transitprivacy:{name}")
    child.setChildId("step")
    for parameter, value in examples(city)[name].items():
        child.addParameterSources(parameter, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
    output = QgsProcessingModelOutput("result")
    output.setChildId("step")
    output.setChildOutputName("OUTPUT")
    child.setModelOutputs({"result": output})
    model = QgsProcessingModelAlgorithm()
    model.addChildAlgorithm(child)
    model.updateDestinationParameters()
    processing.run(model, {model.destinationParameterDefinitions()[0].name(): str(tmp_path / "out.gpkg")})
    assert_styled(name, tmp_path / "out.gpkg")


@each_algorithm
def test_through_qgis_process(city, tmp_path, name):
    arguments = [f"{key}={value}" for key, value in (examples(city)[name] | {"OUTPUT": tmp_path / "out.gpkg"}).items()]
    command = [ROOT / "scripts/qgis-process", "--json", "run", f"transitprivacy:{name}", "--", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert_styled(name, json.loads(done.stdout)["results"]["OUTPUT"])


@pytest.mark.parametrize("name", [name for name in ALGORITHMS if name != "manageledger"])
def test_cancelling_leaves_nothing(city, tmp_path, name):
    for percent in (0, 80):
        with pytest.raises(QgsProcessingException, match="Cancelled"):
            run(name, Log(cancel_at=percent), **examples(city)[name], OUTPUT=tmp_path / "out.gpkg")
    assert list(tmp_path.iterdir()) == []


def test_twice_in_a_row_as_background_tasks(city, tmp_path):
    """In a process of its own, since what this guards against is a crash."""
    runs = [(name, values | {"OUTPUT": str(tmp_path / f"{name}.gpkg")}) for name, values in examples(city).items()]
    script = Path(__file__).with_name("background_tasks.py")
    done = subprocess.run([sys.executable, script], input=json.dumps(runs), capture_output=True, text=True)
    assert done.stdout.split() == ["True"] * 3 * len(runs), done.stderr
    for name, values in runs:
        assert_styled(name, values["OUTPUT"])
