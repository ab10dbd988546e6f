"""The layers of a release of loads: views of the fitted period and its intervals. All of it is public."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from ..estimate.shrinkage import MARGIN_PER_SD
from ..estimate.totals import Total
from ..estimate.updating import TINY
from ..geo.projection import WGS84
from ..result import Layer
from ..views.bands import Bands
from ..views.widening import widen
from . import tuning
from .day import Day
from .hours import Hours, summed
from .network import OFF, ON, Network
from .service import Service

_IDS = ["route_id", "direction_id", "from_stop_id", "to_stop_id"]


@dataclass(frozen=True)
class Loads:
    """Whole passengers over the period, which agree at every stop: arriving − alighting + boarding = leaving."""

    network: Network
    service: Service
    day: Day
    hours: Hours | None
    total: Total  # of the boardings

    def layers(self, bands: Bands | None, target_error: float) -> dict[str, Layer]:
        links, routes, hours = self._links(), self.network.lines["route"].to_numpy(), self.hours
        layers = {"output": links, "stops": self._stops()}
        totals, by_route = self._figures(0 * routes, links.table), self._figures(routes, links.table)
        by_route.insert(0, "route_name", self.network.lines["route_name"].groupby(routes).first())
        by_route.insert(0, "route_id", self.network.lines["route_id"].unique())
        totals.insert(0, "total_of", "everything")
        totals.insert(list(totals).index("peak_direction_id"), "peak_route_id", self._peak_route(links.table))
        if hours and bands:
            layers["bands"] = self._stretches(hours, bands, target_error)
            layers["model"] = self._model(hours, bands, links.table)
            by_route = by_route.join(self._peak_band(routes, hours, bands))
            by_band = bands.columns().assign(total_of="band", **self._by_band(0 * routes, hours, 0))
            totals = pd.concat([totals.join(self._peak_band(0 * routes, hours, bands)), by_band], ignore_index=True)
            totals = totals.astype({"passenger_km": "Int64", "peak_passengers": "Int64", "peak_boardings": "Int64"})
        return layers | {"routes": Layer(by_route), "totals": Layer(totals)}

    @cached_property
    def passengers(self) -> np.ndarray:
        """On each link."""
        return self.day.loads(self.network).round().astype(np.int64)

    @cached_property
    def at_stops(self) -> pd.DataFrame:
        """`line`, `stop`, `boardings`, `alightings`, and the variances `of_boardings` and `of_alightings`."""
        cells, nodes = self.network.cells, self._nodes[1]
        node = pd.Index(nodes).get_indexer(pd.Index(cells["line"].to_numpy(np.int64) << 32 | cells["stop"].to_numpy()))
        counted = np.diff(np.cumsum(self.day.ends[ON]).round(), prepend=0)
        ends = self._ends(self.passengers[:, None], counted[:, None])[0][..., 0].astype(np.int64)
        table = pd.DataFrame({"line": nodes >> 32, "stop": nodes & 0xFFFFFFFF})
        table = table.assign(boardings=ends[ON], alightings=ends[OFF])
        for side, name in ((ON, "of_boardings"), (OFF, "of_alightings")):
            own = cells["side"].to_numpy() == side
            table[name] = np.bincount(node[own], self.day.of_cells[own], len(nodes))
        return table

    @cached_property
    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """A node is a stop of a line. This has those at the [start or end, link], and the keys of all."""
        links = self.network.links
        keys = links["line"].to_numpy(np.int64)[:, None] << 32 | links[["start", "end"]].to_numpy()
        ends, nodes = pd.factorize(keys.ravel())
        return ends.reshape(-1, 2).T, nodes

    def _ends(self, loads: np.ndarray, boardings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ends [ON or OFF, node, band] that agree with `loads` [link, band], and those who leave and arrive.

        They are as near to the `boardings` [hop, band] as that allows.
        """
        ends, nodes = self._nodes
        leaving, arriving = passing = np.array([summed(end, loads, len(nodes)) for end in ends])
        boardings = summed(ends[0, self.network.hops["link"]], boardings, len(nodes))
        boardings = np.clip(boardings, np.maximum(leaving - arriving, 0), leaving)
        return np.array([boardings, boardings + arriving - leaving]), passing

    def margins(
        self, values: np.ndarray | pd.Series, variances: np.ndarray | pd.Series, decimals: int = 0
    ) -> np.ndarray:
        """They also cover the error of the system's total, which every figure shares."""
        shared = self.total.variance / max(self.total.value, 1) ** 2
        margins = MARGIN_PER_SD * np.sqrt(np.asarray(variances) + shared * np.asarray(values) ** 2)
        return np.asarray(np.ceil(margins * 10**decimals) / 10**decimals)

    def _links(self) -> Layer:
        network, links, passengers = self.network, self.network.links, self.passengers
        table = network.names(links["line"], from_stop=links["start"], to_stop=links["end"])
        table.insert(0, "link_id", table[_IDS[0]].str.cat(table[_IDS[1:]], sep="|"))
        table["sequence"] = links.groupby("line").cumcount().astype(np.int64) + 1
        table["passengers"], table["margin95"] = passengers, self.margins(passengers, self.day.of_links)
        table["rank"] = table.groupby("route_id")["passengers"].rank("first", ascending=False).astype(np.int64)
        table["length_km"] = links["km"].round(3)
        table["passenger_km"] = (passengers * links["km"]).round(1)
        table["passenger_km_margin95"] = self.margins(passengers * links["km"], self.day.of_links * links["km"] ** 2, 1)
        return Layer(_with_vehicles(table, self._vehicles), network.shapes, WGS84, dimensions=1)

    @cached_property
    def _vehicles(self) -> np.ndarray | None:
        """On each link."""
        by_hop = self.service.vehicles
        return None if by_hop is None else np.bincount(self.network.hops["link"], by_hop)

    def _stops(self) -> Layer:
        rows, stops = self.at_stops, self.network.stops.layer
        table = self.network.names(rows["line"], stop=rows["stop"])
        for name in ("boardings", "alightings"):
            table[name], table[f"{name}_margin95"] = rows[name], self.margins(rows[name], rows[f"of_{name}"])
        return Layer(table, stops.take(rows["stop"].to_numpy()).geometry, stops.crs)

    def _figures(self, group: np.ndarray, links: pd.DataFrame) -> pd.DataFrame:
        """Of each `group` of lines."""
        of_link = group[self.network.links["line"]]
        boardings = np.bincount(group[self.at_stops["line"]], self.at_stops["boardings"])
        km, variances = (
            np.bincount(of_link, self.passengers * self.network.links["km"]),
            _added(group, self.day.of_lines),
        )
        if not group.any():
            variances[0, 0] = 0  # the system's total has been measured by itself
        table = pd.DataFrame({"boardings": boardings.astype(np.int64)})
        table["boardings_margin95"] = self.margins(boardings, variances[:, 0])
        table["passenger_km"] = km.round().astype(np.int64)
        table["passenger_km_margin95"] = self.margins(km, variances[:, 1])
        clear = np.where(boardings > 2 * table["boardings_margin95"], boardings, np.nan)
        table["mean_trip_km"] = (km / clear).round(2)
        table["mean_trip_km_margin95"] = self.margins(0 * km, variances[:, 2] / clear**2, 2)
        if self._vehicles is not None:
            run = np.bincount(of_link, self._vehicles * self.network.links["km"])
            run[run == 0] = np.nan
            table["per_vehicle"] = (km / run).round(1)
            table["per_vehicle_margin95"] = self.margins(km / run, variances[:, 1] / run**2, 1)
        peaks = links.loc[links["passengers"].groupby(of_link).idxmax(), [*_IDS[1:], "passengers", "margin95"]]
        return table.join(peaks.add_prefix("peak_").reset_index(drop=True))

    def _peak_route(self, links: pd.DataFrame) -> str:
        return str(links["route_id"].iloc[self.passengers.argmax()])

    def _by_band(self, group: np.ndarray, hours: Hours, *cells: int | np.ndarray) -> dict[str, np.ndarray]:
        """The boardings of each `group` of lines by band, and their margins, at these `cells`."""
        whole = np.bincount(self.at_stops["line"], self.at_stops["boardings"])
        shares = _shares(summed(self.network.hops["line"].to_numpy(), hours.boardings))
        boardings = summed(group, whole[:, None] * shares)
        variances = _added(group, hours.of_boardings + shares**2 * self.day.of_lines[:, :1])
        if not group.any():  # a quiet band follows the timetable on all lines at once, and nothing more is known of it
            variances = np.maximum(variances, hours.of_system)
        rounded = np.diff(boardings.cumsum(axis=1).round(), prepend=0).astype(np.int64)
        return {"boardings": rounded[cells], "boardings_margin95": self.margins(boardings, variances)[cells]}

    def _peak_band(self, group: np.ndarray, hours: Hours, bands: Bands) -> pd.DataFrame:
        peak = summed(group[self.network.hops["line"]], hours.boardings).argmax(axis=1)
        figures = self._by_band(group, hours, np.arange(len(peak)), peak)
        table = pd.DataFrame({"band": bands.columns(peak)["band"], **figures}).astype({"boardings": "Int64"})
        return table.where(pd.Series(figures["boardings"] > figures["boardings_margin95"]), axis=0).add_prefix("peak_")

    def _divided(self, hours: Hours) -> np.ndarray:
        return np.asarray(self.passengers[:, None] * _shares(hours.loads))

    def _model(self, hours: Hours, bands: Bands, links: pd.DataFrame) -> Layer:
        """Each link's rows add up to its passengers."""
        tenths = np.diff((10 * self._divided(hours)).cumsum(axis=1).round(), prepend=0)
        link, band = np.nonzero(tenths)
        table = links[["link_id", *_IDS]].iloc[link].reset_index(drop=True)
        table = table.join(bands.columns().iloc[band].reset_index(drop=True))
        table["passengers"] = passengers = tenths[link, band] / 10
        counted = self.day.ends[ON, :, None] * _shares(hours.boardings)
        ends, passing = self._ends(tenths, np.round(10 * counted))
        for side, name in ((ON, "boardings"), (OFF, "alightings")):
            own = side, self._nodes[0][side, link], band
            table[name] = (passengers * ends[own] / passing[own]).round(1)
        return Layer(table.assign(passenger_km=(passengers * self.network.links["km"].to_numpy()[link]).round(2)))

    def _stretches(self, hours: Hours, bands: Bands, target_error: float) -> Layer:
        """The mean load of each stretch's links, over runs of bands that are busy enough for the target."""
        network, links, stretch = self.network, self.network.links, hours.stretch
        sizes, first = np.bincount(stretch), np.unique(stretch, return_index=True)[1]
        loads = summed(stretch, self._divided(hours)) / sizes[:, None]

        def enough(sums: np.ndarray) -> np.ndarray:
            return np.asarray(
                (sums[..., 0] >= 1) & (np.sqrt(np.abs(sums[..., 1]) * 2 / np.pi) <= target_error * sums[..., 0])
            )

        part = widen(np.stack([loads, hours.of_stretches], axis=2), len(bands), enough).ravel()
        (own, start), spans = np.divmod(np.unique(part, return_index=True)[1], len(bands)), np.bincount(part)
        passengers, variances = np.bincount(part, loads.ravel()), np.bincount(part, hours.of_stretches.ravel())
        share = np.bincount(part, _shares(loads + TINY).ravel())
        others = np.maximum(hours.of_stretches.sum(axis=1)[own] - variances, 0)
        of_period = (np.bincount(stretch, np.sqrt(self.day.of_links)) / sizes)[own] ** 2
        variances = (1 - share) ** 2 * variances + share**2 * (others + of_period)
        # A crowd that was not found may have ridden any part of its line. The model spreads it over the day.
        excess = hours.excess[links["line"].to_numpy()[first]]
        inside, whole = np.bincount(part, excess.ravel()), loads.sum(axis=1)[own]
        outside = np.minimum(excess.sum(axis=1)[own] - inside, whole) * share
        variances += (tuning.MISPLACED * np.maximum(np.minimum(inside, whole - passengers), outside)) ** 2

        ends = links["start"].to_numpy()[first[own]], links["end"].to_numpy()[(first + sizes - 1)[own]]
        table = network.names(links["line"].to_numpy()[first[own]], from_stop=ends[0], to_stop=ends[1])
        table.insert(0, "stretch_id", own.astype(np.int64) + 1)
        table = table.assign(links=sizes[own]).join(bands.columns(start, start + spans))
        table["passengers"], table["margin95"] = passengers.round(1), self.margins(passengers, variances, 1)
        table["per_hour"] = (passengers * 60 / (spans * bands.minutes)).round(1)
        if self.service.vehicles is not None:
            vehicles = summed(stretch[network.hops["link"]], self.service.vehicles[:, None] * hours.vehicles)
            table = _with_vehicles(table, np.bincount(part, vehicles.ravel()) / sizes[own])
        shapes = shapely.multilinestrings(network.shapes, indices=stretch, out=np.full(len(sizes), None))
        return Layer(table, shapely.line_merge(shapes, directed=True)[own], WGS84, dimensions=1)


def _shares(table: np.ndarray) -> np.ndarray:
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def _added(group: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The variances of sums over lines, whose errors have a part in common."""
    own = summed(group, variances)
    return np.asarray(own + tuning.COMMON_ERROR**2 * (summed(group, np.sqrt(variances)) ** 2 - own))


def _with_vehicles(table: pd.DataFrame, vehicles: np.ndarray | None) -> pd.DataFrame:
    if vehicles is None:
        return table
    running = np.where(vehicles >= 0.5, vehicles, np.nan)
    means, margins = (table[field].to_numpy() / running for field in ("passengers", "margin95"))
    table = table.assign(vehicles=vehicles.round(1), per_vehicle=means.round(1))
    return table.assign(per_vehicle_margin95=np.ceil(10 * margins) / 10)
