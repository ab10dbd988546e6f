"""Areas are merged until their counts are alike, so they are coloured by their count per square kilometre."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import pandas as pd

from ..resources import tr
from .canvas import Canvas
from .counts import alias_counts, breaks, count_names, ranges, unit_beside
from .symbols import BACKDROP, GREY, Class, draw, symbol


def style_areas(canvas: Canvas, unit: str = "") -> None:
    """A layer with `km2` and one or more sets of counts. The first is drawn, and each other gets a style."""
    canvas.alias({"area_id": tr("Area"), "stop_ids": tr("Stops in it"), "km2": tr("Size (km²)")})
    alias_counts(canvas)
    if canvas.layer.isSpatial():
        canvas.offer_styles(
            {
                name: partial(_density, canvas, field, name, unit_beside(name, unit))
                for field, name in count_names(canvas).items()
            }
        )


def _density(canvas: Canvas, field: str, name: str, unit: str) -> None:
    densities = canvas.table[field].astype(float) / canvas.table["km2"]
    style_backdrop(
        canvas, densities, f"{canvas.ref(field)} / {canvas.ref('km2')}", tr("{} per km²").format(unit).strip(), name
    )


def style_backdrop(canvas: Canvas, densities: pd.Series, density: str, unit: str, name: str = "") -> None:
    """Pale classes of the expression `density`, whose values are `densities`. Where it is NULL, a row is withheld."""
    classes = backdrop_classes(canvas, densities, density, unit, name)
    if densities.isna().any():
        classes.append(Class(tr("Withheld"), f"{density} IS NULL", symbol(canvas, GREY, hollow=True)))
    draw(canvas, classes)


def backdrop_classes(
    canvas: Canvas, densities: pd.Series, density: str, unit: str, name: str = "", colours: Sequence[str] = BACKDROP
) -> list[Class]:
    values = densities.dropna().to_numpy()
    edges = canvas.edges(f"density {name}".strip(), breaks(values, (0.15, 0.35, 0.6, 0.85)))
    classes: list[Class] = []
    if values.size and not edges:  # all are much alike
        ends = dict.fromkeys(f"{end:,.0f}" if end >= 100 else f"{end:.3g}" for end in (values.min(), values.max()))
        unit = f"{' – '.join(ends)} {unit}".strip()
    for rank, (label, condition) in enumerate(ranges(density, edges, unit, name, whole=False) if values.size else []):
        colour = colours[round(rank / len(edges) * (len(colours) - 1)) if edges else 1]
        classes.insert(0, Class(label, condition, symbol(canvas, colour, 0.05 + 0.1 * rank)))
    return classes
