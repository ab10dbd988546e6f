"""The whole replay, from file to styled layer, beside QGIS's nearest join alone."""

import re
from pathlib import Path

from .. import traffic
from ..measure import Comparison, qgis_process


def compare(folder: Path, size: float) -> Comparison:
    count = int(1_000_000 * size)
    parameters = traffic.write_day(folder, count, 40_000, ".gpkg")
    ours = qgis_process("replaytrajectorystream", parameters | {"OUTPUT": folder / "ours.gpkg"})
    # That algorithm measures in the layer's units: 0.00048° is about 50 m here.
    join = {"INPUT": parameters["INPUT"], "INPUT_2": parameters["CELLS"], "MAX_DISTANCE": 0.00048}
    theirs = qgis_process("native:joinbynearest", join | {"OUTPUT": folder / "theirs.gpkg"})

    astray = re.search(r"([\d,]+) fixes lie beyond", ours.output)
    snapped = count - (int(astray[1].replace(",", "")) if astray else 0)
    joined = count - int(re.search(r"UNJOINABLE_COUNT:\s(\d+)", theirs.output)[1])
    assert abs(snapped - joined) <= count / 1000
    job = f"whole replay of {count:,} fixes"
    agreement = f"{snapped:,} and {joined:,} fixes found a segment"
    return Comparison(job, "QGIS's Join attributes by nearest", ours.seconds, theirs.seconds, agreement)
