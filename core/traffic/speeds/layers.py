"""The layers of a release with speeds: those of every traffic release with more fields, and the layer "speeds"."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from ...estimate.shrinkage import MARGIN_PER_SD
from ...estimate.updating import TINY
from ...network.graph import Network
from ...result import Layer
from ..layers import Views, in_tenths, measured_views, model_rows
from ..settings import Settings
from .flow import HOUR, Flow, Pace, StreetRows, Sums
from .street_errors import StreetErrors, street_errors

_COMPASS = np.array(["eastbound", "northbound", "westbound", "southbound"], object)
_RULES = np.array(["both", "forward", "backward"], object)
_QUIET_SHARE = 0.25  # of a street's bands


def speed_views(
    flow: Flow, rows: StreetRows, network: Network, segments: Layer, name_field: str | None, settings: Settings
) -> Views:
    shown, grouping, pace = (
        measured_views(flow.model, network, segments, name_field, settings),
        flow.model.grouping,
        flow.pace,
    )
    layers = shown.layers
    sums, *rest = flow.sums(grouping.streets)
    lengths = layers["output"].table["length_km"].to_numpy(float)
    errors = street_errors(flow, network, shown.street_rows, sums, lengths)
    of_streets = _passing(sums, lengths, errors.km) | _figures(sums, pace, errors.km) | _speed(sums, pace, errors.speed)
    if pace.too_slow:
        of_streets = {name: np.nan * values for name, values in of_streets.items()}
    layers["output"] = _with_rest(layers["output"], rest[0], rest[1], of_streets)
    layers["bands"] = _bands(flow, shown, rest, lengths, settings)
    sums, *rest = flow.sums(grouping.areas)
    layers["areas"] = _with_rest(layers["areas"], rest[0], rest[1], _figures(sums, pace, 2 * pace.whole_error))
    layers["totals"] = _totals(flow, layers["totals"], settings)
    layers |= _model(flow, segments, settings)
    layers["speeds"] = _speeds(flow, rows, errors.take(rows.street), network, shown, settings)
    return shown


def _margins(variances: np.ndarray) -> np.ndarray:
    return np.asarray(np.ceil(10 * MARGIN_PER_SD * np.sqrt(variances)) / 10)


def _speed(sums: Sums, pace: Pace, error: np.ndarray | float) -> dict[str, np.ndarray]:
    speed = np.where(sums.clear & (not pace.too_slow), sums.speed, np.nan)
    return {"speed_kmh": speed.round(1), "speed_kmh_margin95": _margins(sums.speed_variance + (error * speed) ** 2)}


def _figures(sums: Sums, pace: Pace, error: np.ndarray | float) -> dict[str, np.ndarray]:
    margins = _margins(sums.km_variance + (error * sums.km) ** 2)
    return _speed(sums, pace, error) | {"vehicle_km": sums.km.round(1), "vehicle_km_margin95": margins}


def _passing(sums: Sums, lengths: np.ndarray, error: np.ndarray) -> dict[str, np.ndarray]:
    variances = (sums.km_variance + (error * sums.km) ** 2) / lengths**2
    return {"vehicles": (sums.km / lengths).round(1), "vehicles_margin95": _margins(variances)}


def _with_rest(layer: Layer, rest: np.ndarray, variances: np.ndarray, figures: dict[str, np.ndarray]) -> Layer:
    """The minutes of `layer` are those under way. They get fields of their own, and the `rest` is added to them."""
    table = layer.table
    moving, margins = table["vehicle_minutes"].to_numpy(float), table["margin95"].to_numpy(float)
    table = table.assign(
        vehicle_minutes=(moving + rest).round(1),
        margin95=_margins((margins / MARGIN_PER_SD) ** 2 + variances),
        **figures,
        moving_minutes=moving,
        moving_minutes_margin95=margins,
    )
    if "per_km" in table:
        table["per_km"] = (table["vehicle_minutes"] / table["length_km"]).round(1)
    return replace(layer, table=table)


def _delays(speed: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    return np.asarray(100 * (quiet / np.maximum(speed, TINY) - 1))


def _totals(flow: Flow, layer: Layer, settings: Settings) -> Layer:
    """The whole period, and then each band."""
    (whole, *rest), (by_band, *rest_by_band) = flow.sums(0 * flow.model.measured.districts), flow.totals_by_band()
    count, durations = len(layer.table), np.append(settings.band_minutes.sum(), settings.band_minutes)
    pairs = zip([*vars(whole).values(), *rest], [*vars(by_band).values(), *rest_by_band], strict=True)
    *sums, minutes, variances = (np.append(*pair)[:count] for pair in pairs)
    layer = _with_rest(layer, minutes, variances, _figures(Sums(*sums), flow.pace, flow.pace.whole_error))
    present = layer.table["vehicle_minutes"] / np.maximum(durations[:count], TINY)
    return replace(layer, table=layer.table.assign(vehicles=present.round(2)))


def _bands(flow: Flow, shown: Views, of_period: list[np.ndarray], lengths: np.ndarray, settings: Settings) -> Layer:
    """The model's speed and delay. A margin of the minutes allows for none or all of the street's rest."""
    layer, ids, durations = shown.layers["bands"], shown.layers["output"].table["street_id"], settings.band_minutes
    street, (first, after) = pd.Index(ids).get_indexer(layer.table["street_id"]), shown.band_spans.T
    by_band = flow.by_band(shown.street_rows, len(ids))
    running = np.pad(np.cumsum(by_band, axis=2), ((0, 0), (0, 0), (1, 0)))
    minutes, km, rest = running[:, street, after] - running[:, street, first]
    rates = by_band[0][:, durations > 0] / durations[durations > 0]
    limit = np.sort(rates, axis=1)[:, int(_QUIET_SHARE * (rates.shape[1] - 1)), None]
    quiet = (by_band[:, :, durations > 0] * (rates <= limit)).sum(axis=2)
    known = np.where(shown.layers["output"].table["speed_kmh"].notna(), 1, np.nan)[street]
    speed = known * HOUR * km / (minutes + TINY)
    figures = {
        "modelled_vehicles": (known * km / lengths[street]).round(1),
        "modelled_speed_kmh": speed.round(1),
        "modelled_delay_percent": _delays(speed, (HOUR * quiet[1] / (quiet[0] + TINY))[street]).round(0),
    }
    unplaced = np.maximum(rest, of_period[0][street] - rest) * (after - first < len(durations)) / MARGIN_PER_SD
    layer = _with_rest(layer, rest, of_period[1][street] + unplaced**2, figures)
    elapsed = np.append(0, np.cumsum(durations))
    present = layer.table["vehicle_minutes"] / (elapsed[after] - elapsed[first]) / lengths[street]
    return replace(layer, table=layer.table.assign(vehicles_per_km=present.round(3)))


def _model(flow: Flow, segments: Layer, settings: Settings) -> dict[str, Layer]:
    ids, moving, rule = segments.table.iloc[:, :1], flow.model.by_segment, flow.strokes.allowed * flow.strokes.sign
    table = ids.assign(
        vehicle_minutes=in_tenths(moving + flow.rest),
        moving_minutes=moving.round(2),
        vehicle_km=flow.km.round(3),
        speed_kmh=flow.speed.round(1) + (np.nan if flow.pace.too_slow else 0),
        one_way=_RULES[rule.astype(np.int64)],
    )
    shares = np.empty((2, len(ids), len(settings.bands)), np.float32)

    def by_band(part: slice) -> np.ndarray:
        minutes, km, rest = flow.in_bands(part)
        shares[:, part] = np.array([minutes, km]) / (minutes + rest + TINY)
        return np.asarray(minutes + rest)

    rows, segment, band = model_rows(by_band, ids, settings)
    minutes, km = shares[:, segment, band] * rows["vehicle_minutes"].to_numpy()
    rows["moving_minutes"], rows["vehicle_km"] = minutes.round(3), km.round(4)
    return {"segments": replace(segments, table=table), "model": Layer(rows)}


def _speeds(
    flow: Flow, rows: StreetRows, errors: StreetErrors, network: Network, shown: Views, settings: Settings
) -> Layer:
    """Each line is drawn in its direction of travel. Every row repeats the figures of the whole period, for maps."""
    streets, sums, pace = shown.layers["output"], rows.sums, flow.pace
    layer, (shapes, headings) = streets.take(rows.street), _along_strokes(flow, network, shown)
    lengths, way = layer.table["length_km"].to_numpy(float), np.cumsum(rows.first == 0) - 1
    speed = _speed(sums, pace, errors.speed)
    timed = (np.bincount(way)[way] > 1) & sums.clear & sums.clear[rows.quiet]
    delays = np.where(timed, _delays(sums.speed, sums.speed[rows.quiet]), np.nan)
    relative = sums.speed_variance / np.maximum(sums.speed, TINY) ** 2
    of_delays = (100 + delays) ** 2 * (relative + relative[rows.quiet]) * (rows.quiet != np.arange(len(way)))
    elapsed, passing = np.append(0, np.cumsum(settings.band_minutes)), _passing(sums, lengths, errors.km)
    whole, of_ways = sums.added_up(way), errors.take(rows.first == 0)
    rate, rate_margin = (
        HOUR * each[way] / elapsed[-1] for each in _passing(whole, lengths[rows.first == 0], of_ways.km).values()
    )
    has_traffic = (whole.km > MARGIN_PER_SD * np.sqrt(whole.km_variance))[way]
    of_period = {"vehicles_per_hour": rate.round(2), "vehicles_per_hour_margin95": np.ceil(100 * rate_margin) / 100}
    of_period |= {name: values[way] for name, values in _speed(whole, pace, of_ways.speed).items()}
    compass = _COMPASS[(np.round(headings[rows.street] / (np.pi / 2)).astype(np.int64) + 1 - rows.sign) % 4]
    table = layer.table[[name for name in ("street_id", "name") if name in layer.table]]
    table = table.assign(direction=np.where(rows.sign == 0, "both", compass))
    table = pd.concat([table, settings.bands.columns(rows.first, rows.after)], axis=1).assign(
        **passing,
        **speed,
        delay_percent=delays.round(0),
        delay_percent_margin95=np.ceil(_margins(of_delays)),
        vehicles_per_hour=(HOUR * sums.km / lengths / (elapsed[rows.after] - elapsed[rows.first] + TINY)).round(2),
        **{f"period_{name}": np.where(has_traffic, values, np.nan) for name, values in of_period.items()},
        length_km=lengths,
    )
    shapes = shapes[rows.street]
    return replace(layer, table=table, geometry=np.where(rows.sign < 0, shapely.reverse(shapes), shapes))


def _along_strokes(flow: Flow, network: Network, shown: Views) -> tuple[np.ndarray, np.ndarray]:
    """Each street's lines, drawn along its stroke, and the angle from its start to its end."""
    on = np.flatnonzero(shown.street_rows >= 0)
    if not on.size:
        return np.zeros(0, object), np.zeros(0)
    on = on[np.lexsort((flow.strokes.start[on], shown.street_rows[on]))]
    sign, street = flow.strokes.sign[on], shown.street_rows[on]
    lines = np.asarray(shown.layers["segments"].geometry)[on]
    parts, owner = shapely.get_parts(np.where(sign < 0, shapely.reverse(lines), lines), return_index=True)
    shapes = shapely.multilinestrings(parts, indices=street[owner])
    merged = shapely.line_merge(shapes, directed=True)
    parts, owner = shapely.get_parts(np.where(shapely.is_empty(merged), shapes, merged), return_index=True)
    starts, ends = (network.edges.points_at(on, each * network.lengths[on]) for each in (0, 1))
    east, north = (np.bincount(street, sign * each) for each in (ends - starts).T)
    return shapely.multilinestrings(parts, indices=owner), np.arctan2(north, east)
