"""Prints the CPU seconds that UrbanTrips 0.3.0 needs to infer destinations. It runs in an environment of its own.

The working folder holds legs.csv. Only the two functions of each method are timed: not its reading, its H3 cells,
its table of catchment areas or its writing.
"""

import contextlib
import json
import os
import sys
from pathlib import Path

import h3
import pandas as pd
from urbantrips.destinations import destinations
from urbantrips.geo.geo import get_h3_buffer_ring_size
from urbantrips.utils.utils import create_directories, iniciar_conexion_db

_RESOLUTION, _WALK = 8, 2000


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure() -> dict[str, float]:
    create_directories()
    Path("configs/configuraciones_generales.yaml").write_text("alias_db_insumos: benchmark\n")
    taps = pd.read_csv("legs.csv")
    cells = [h3.geo_to_h3(*at, _RESOLUTION) for at in zip(taps["latitude"], taps["longitude"], strict=True)]
    legs = pd.DataFrame(
        {"id": taps.index, "dia": "1", "id_tarjeta": taps["card_id"], "id_linea_agg": taps["route_id"], "h3_o": cells}
    )
    ring = get_h3_buffer_ring_size(_RESOLUTION, _WALK)
    stops = legs[["id_linea_agg", "h3_o"]].drop_duplicates().rename(columns={"h3_o": "parada"})
    areas = stops.assign(area_influencia=[list(h3.k_ring(stop, ring)) for stop in stops["parada"]])
    areas.explode("area_influencia").to_sql("matriz_validacion", iniciar_conexion_db(tipo="insumos"), index=False)

    started = cpu_seconds()
    chained = destinations.imputar_destino_potencial(legs)
    chaining, seconds = cpu_seconds() - started, {}
    for name, method in (
        ("positions", destinations.validar_destinos),
        ("lines", destinations.imputar_destino_min_distancia),
    ):
        started = cpu_seconds()
        method(chained)
        seconds[name] = chaining + cpu_seconds() - started
    return seconds


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        found = measure()
    print(json.dumps(found))
