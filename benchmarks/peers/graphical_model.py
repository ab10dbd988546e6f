"""private-pgm (the package mbi), which fits one graphical model to noisy tables, as Privatize trip records does."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from transit_privacy.core import privatize_trips
from transit_privacy.core.estimate.districts import equal_districts

from ..measure import Comparison, timed

_YARDSTICK = Path(__file__).resolve().parents[3] / "shared" / "yardstick" / "questions.py"
_RUNS = 2

# Tuned on Guadalajara's April: the share of riders under the cap, and the districts.
_UNCAPPED, _DISTRICTS, _DISTANCES, _ROUNDS = 0.45, 5, 8, 2000
_SHARES = {"origin": 0.39, "destination": 0.39, "flows": 0.07, "hours": 0.11, "distances": 0.04}


def compare(folder: Path, size: float) -> list[Comparison]:
    """Our whole release beside the peer's fit alone, the best run of each. It needs the real data in ../shared."""
    if not _YARDSTICK.exists():
        return []
    yardstick = runpy.run_path(str(_YARDSTICK))
    _, taps, stops = next(found for found in yardstick["trip_sets"]() if found[0] == "guadalajara_month")
    questions = yardstick["TripQuestions"](taps, stops)
    options = dict.fromkeys(["stop_totals", "areas", "totals", "corridors", "model"], True)
    options |= {"destination_field": "tap_off_stop", "time_field": "tap_on_time", "time_band": 60}
    releases = [
        timed(lambda: privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", **options))
        for _ in range(_RUNS)
    ]
    ours = [(seconds, questions.score(release.layers["model"].table)["score"]) for seconds, release in releases]
    theirs = [_fit(questions) for _ in range(_RUNS)]
    scores = [" and ".join(f"{score:.3f}" for _, score in runs) for runs in (ours, theirs)]
    job = f"trips with every view, {len(taps):,} taps at {len(stops)} stops"
    agreement = f"scores of {scores[0]}, and {scores[1]} for the peer"
    return [Comparison(job, "private-pgm's fit", min(ours)[0], min(theirs)[0], agreement)]


def private_pgm_score(questions: Any) -> float:
    """At ε = 1. It is given the true total and a cap from the true data, which no real release could know."""
    return _fit(questions)[1]


def _fit(questions: Any) -> tuple[float, float]:
    """The seconds that the fit takes, and its score."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    from mbi import Domain, LinearMeasurement, estimation

    rng, (origin, destination, hour), places = np.random.default_rng(), questions.trips, questions.n
    sizes = np.bincount(questions.person)
    cap = np.quantile(sizes, _UNCAPPED)
    weights = np.minimum(1, cap / sizes)[questions.person]
    member = np.eye(_DISTRICTS)[equal_districts(questions.xy, np.ones(places), _DISTRICTS)].T
    distance = np.hypot(*(np.subtract.outer(x, x) for x in questions.xy.T))
    classes = np.clip(1 + np.log(distance / 250 + 1e-9) // np.log(1.6), 1, _DISTANCES - 1).astype(int) * (distance > 0)
    pairs = np.bincount(origin * places + destination, weights, places**2)
    hours = np.bincount(origin * 24 + hour, weights, places * 24)
    tables = {
        "origin": (("origin",), np.bincount(origin, weights, places), lambda x: x),
        "destination": (("destination",), np.bincount(destination, weights, places), lambda x: x),
        "flows": (("origin", "destination"), pairs, lambda x: (member @ x.reshape(places, -1) @ member.T).ravel()),
        "hours": (("origin", "hour"), hours, lambda x: (member @ x.reshape(places, -1)).ravel()),
        "distances": (("origin", "destination"), pairs, lambda x: jnp.zeros(_DISTANCES).at[classes.ravel()].add(x)),
    }
    measurements = []
    for name, (clique, true, query) in tables.items():
        scale, exact = cap / _SHARES[name], np.asarray(query(true))
        noisy = exact + rng.laplace(0, scale, exact.shape)
        measurements.append(LinearMeasurement(noisy, clique, 2**0.5 * scale, lambda f, q=query: q(f.datavector())))
    domain = Domain(["origin", "destination", "hour"], [places, places, 24])

    def fitted() -> list[np.ndarray]:
        model = estimation.MirrorDescent().estimate(domain, measurements, known_total=weights.sum(), iters=_ROUNDS)
        return [np.asarray(model.project(("origin", other)).datavector()) for other in ("destination", "hour")]

    seconds, marginals = timed(fitted)
    flows, by_hour = (table.reshape(places, -1) * len(weights) / weights.sum() for table in marginals)
    found = {"boardings": flows.sum(1)[:, None], "alightings": flows.sum(0)[:, None], "hour": by_hour, "flow": flows}
    return seconds, float(questions.score_tables({name: csr_matrix(table) for name, table in found.items()})["score"])
