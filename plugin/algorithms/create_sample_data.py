from __future__ import annotations

from typing import TYPE_CHECKING

from .. import parameters as p
from ..algorithm import TransitAlgorithm
from ..resources import tr

if TYPE_CHECKING:
    from ..algorithm import Canvas, Inputs, Progress, Result


class Algorithm(TransitAlgorithm):
    ID = "createsampledata"
    GROUP = "start"
    TAGS = "demo example tutorial"
    MANUAL_PAGE = "tutorial"
    SHOWN = "SCALE OUTPUT"

    def displayName(self) -> str:
        return tr("Create sample data")

    def declare(self) -> list[p.Parameter]:
        layers = {
            "OUTPUT_ROUTES": (tr("Sample routes"), tr("Bus routes with their headways.")),
            "OUTPUT_STREETS": (tr("Sample streets"), tr("Road segments, a block each.")),
            "OUTPUT_ZONES": (tr("Sample zones"), tr("Districts.")),
            "OUTPUT_TAPS": (tr("Sample fare taps"), tr("A working week of boardings, from 2026-03-02.")),
            "OUTPUT_POSITIONS": (tr("Sample positions"), tr("A fix a minute from cars, 2026-03-02 06:00 to 10:00.")),
        }
        return [
            p.number("SCALE", tr("Size (1 = a town of 20,000 riders)"), tr("From about 0.1 up to 100."), 1),
            p.layer_output("OUTPUT", tr("Sample stops"), tr("Stops with one day's boardings and alightings.")),
            *(p.layer_output(name, *texts, optional=True, companion=True) for name, texts in layers.items()),
            p.file_output(
                "OUTPUT_GTFS", tr("Sample GTFS feed"), tr("The routes' timetable."), "GTFS (*.zip)", companion=True
            ),
        ]

    def compute(self, inputs: Inputs, progress: Progress) -> Result:
        from ...core import create_sample_data

        return create_sample_data(inputs["SCALE"], progress)

    def style(self, canvas: Canvas) -> None:
        from ..styles.sample import style_sample

        style_sample(canvas)
