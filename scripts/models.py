"""Writes the example models. Their inputs are copies of the algorithms' own, with the same labels and help."""

from pathlib import Path
from typing import NamedTuple

from qgis.analysis import QgsNativeAlgorithms
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessing,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

import transit_privacy

FOLDER = Path(__file__).parents[1] / "resources" / "models"


class Step(NamedTuple):
    algorithm: str
    inputs: str  # the parameters that the model asks for; those after a | go under Advanced
    outputs: dict[str, str]  # the model's name for each
    from_previous: str = ""  # the parameter that takes the OUTPUT of the step before
    fixed: tuple[tuple[str, object], ...] = ()  # parameters that the model does not ask for, with their values
    required: tuple[str, ...] = ()  # besides `_REQUIRED`

    @property
    def name(self) -> str:
        return self.algorithm.rpartition(":")[2]


_REQUIRED = ("GTFS", "PERSON_FIELD", "ORIGIN_FIELD", "STOPS")  # the models do not offer what could replace these
_TAPS = "INPUT PERSON_FIELD TIME_FIELD ORIGIN_FIELD STOPS START END TIME_ZONE EPSILON"
_BY_SPEED = (
    ("INPUT", Source.fromChildOutput("privatizetraffic", "OUTPUT_SEGMENTS")),
    ("STRATEGY", 1),  # the fastest way
    ("SPEED_FIELD", "speed_kmh"),
    ("DIRECTION_FIELD", "one_way"),
    *((f"VALUE_{way.upper()}", way) for way in ("forward", "backward", "both")),
)
MODELS = {
    "Positions to travel times": (
        "Measures the speeds on roads, then finds the fastest route between two points, and the roads within ten "
        "minutes of the first. Each run spends ε, so for further routes use Shortest path on the roads with speeds. "
        "QGIS gets the times right only in a project whose CRS is in metres, so any other CRS is changed.",
        Step(
            "privatizetraffic",
            "INPUT PERSON_FIELD TIME_FIELD CELLS START END TIME_ZONE EPSILON | CELL_ID_FIELD ONE_WAY_FIELD",
            {"OUTPUT": "Streets", "OUTPUT_SEGMENTS": "Roads with speeds", "STATEMENT": "Statement"},
            fixed=(("SPEEDS", True),),
            required=("TIME_FIELD",),
        ),
        Step("native:shortestpathpointtopoint", "START_POINT END_POINT", {"OUTPUT": "Fastest route"}, fixed=_BY_SPEED),
        Step(
            "native:serviceareafrompoint",
            "START_POINT",
            {"OUTPUT_LINES": "Within ten minutes"},
            fixed=(*_BY_SPEED, ("TRAVEL_COST2", 10 / 60)),
        ),
    ),
    "Taps to stop map": (
        "Turns raw fare taps into a map of boardings at each stop, which protects each rider.",
        Step(
            "privatizetrips",
            f"{_TAPS} | STOP_ID_FIELD",
            {"OUTPUT": "Stop map", "OUTPUT_AREAS": "Areas", "STATEMENT": "Statement"},
        ),
    ),
    "Taps to package": (
        "Turns a raw file of fare taps into a folder that you can upload to an open-data portal. It protects each "
        "rider. Each run draws new noise and spends ε, so correct a title with Package a release.",
        Step("privatizetrips", f"{_TAPS} | STOP_ID_FIELD TIME_BAND DESTINATION_FIELD", {"OUTPUT": "Release"}),
        Step("packagerelease", "PUBLISHER | TITLE DESCRIPTION LICENSE", {"OUTPUT": "Package"}, "INPUT"),
    ),
    "GTFS to cloaked feed": (
        "Chooses a window for each route from the timetable, then cloaks the taps with it.",
        Step("cloakingwindowband", "GTFS", {"OUTPUT": "Window band"}),
        Step(
            "cloaktimestamps",
            "GTFS INPUT PERSON_FIELD TIME_FIELD STOP_FIELD START END TIME_ZONE MIN_PEOPLE",
            {"OUTPUT": "Cloaked feed", "OUTPUT_CELLS": "Counted feed", "STATEMENT": "Statement"},
            "BAND",
        ),
    ),
    "Positions to animated stream": (
        "Turns vehicle positions into counts for roads and zones, which play in the Temporal Controller.",
        Step(
            "replaytrajectorystream",
            "INPUT PERSON_FIELD TIME_FIELD CELLS START END TIME_ZONE EPSILON | CELL_ID_FIELD",
            {
                "OUTPUT": "Traffic",
                "OUTPUT_STREETS": "Traffic by street",
                "OUTPUT_ZONES": "Traffic by zone",
                "STATEMENT": "Statement",
            },
        ),
    ),
}


def build(name: str) -> QgsProcessingModelAlgorithm:
    description, *steps = MODELS[name]
    model, order = QgsProcessingModelAlgorithm(name, "Example models"), []
    for number, step in enumerate(steps):
        child = QgsProcessingModelChildAlgorithm(
            step.algorithm if ":" in step.algorithm else f"transitprivacy:{step.algorithm}"
        )
        child.setChildId(step.name)
        child.setDescription(child.algorithm().displayName())
        child.setPosition(QPointF(480, 120 + 280 * number))
        for parameter in step.inputs.replace("|", "").split():
            if parameter not in order:
                hidden = parameter in step.inputs.partition("|")[2].split()
                needed = parameter in (*_REQUIRED, *step.required)
                _add_input(model, child.algorithm().parameterDefinition(parameter), hidden, needed, len(order))
                order.append(parameter)
            child.addParameterSources(parameter, [Source.fromModelParameter(parameter)])
        for parameter, value in step.fixed:
            child.addParameterSources(
                parameter, [value if isinstance(value, Source) else Source.fromStaticValue(value)]
            )
        if step.from_previous:
            previous = Source.fromChildOutput(steps[number - 1].algorithm, "OUTPUT")
            child.addParameterSources(step.from_previous, [previous])
        outputs = enumerate(step.outputs.items())
        child.setModelOutputs({label: _output(child, key, label, row) for row, (key, label) in outputs})
        model.addChildAlgorithm(child)
    model.setParameterOrder(order)
    model.setOutputOrder([f"{step.name}:{key}" for step in steps for key in step.outputs])
    model.updateDestinationParameters()
    tooltips = {name: model.parameterDefinition(name).help() for name in order}
    model.setHelpContent({"ALG_DESC": description, **tooltips})
    return model


def _add_input(model, definition, hidden: bool, needed: bool, row: int) -> None:
    definition, advanced = definition.clone(), Qgis.ProcessingParameterFlag.Advanced
    definition.setFlags(definition.flags() | advanced if hidden else definition.flags() & ~advanced)
    if needed:
        definition.setFlags(definition.flags() & ~Qgis.ProcessingParameterFlag.Optional)
    definition.setHelp(definition.help() or "Pick it on the map.")  # QGIS's own points have no help
    box = QgsProcessingModelParameter(definition.name())
    box.setPosition(QPointF(140, 40 + 50 * row))
    model.addModelParameter(definition, box)


def _output(child, key: str, label: str, row: int) -> QgsProcessingModelOutput:
    output = QgsProcessingModelOutput(label, label)
    output.setChildId(child.childId())
    output.setChildOutputName(key)
    output.setPosition(child.position() + QPointF(310, 60 * row - 20))
    output.setDefaultValue(QgsProcessing.TEMPORARY_OUTPUT)
    output.setMandatory(key == "OUTPUT_SEGMENTS")  # the routes are found on it, after ε has been spent
    return output


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    native = QgsNativeAlgorithms()
    application.processingRegistry().addProvider(native)
    plugin = transit_privacy.classFactory(None)
    plugin.initProcessing()
    for name in MODELS:
        build(name).toFile(str(FOLDER / f"{name.lower().replace(' ', '_')}.model3"))
    application.exitQgis()
