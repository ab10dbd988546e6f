"""private-pgm (the package mbi), which fits one graphical model to noisy tables, as Privatize trip records does."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from transit_privacy.core.estimate.districts import equal_districts

# Tuned on Guadalajara's April: the share of riders under the cap, and the districts.
_UNCAPPED, _DISTRICTS, _DISTANCES, _ROUNDS = 0.45, 5, 8, 2000
_SHARES = {"origin": 0.39, "destination": 0.39, "flows": 0.07, "hours": 0.11, "distances": 0.04}


def private_pgm_score(questions: Any) -> float:
    """At ε = 1. It is given the true total and a cap from the true data, which no real release could know."""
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
    model = estimation.MirrorDescent().estimate(domain, measurements, known_total=weights.sum(), iters=_ROUNDS)
    flows, by_hour = (
        np.asarray(model.project(("origin", other)).datavector()).reshape(places, -1) * len(weights) / weights.sum()
        for other in ("destination", "hour")
    )
    found = {"boardings": flows.sum(1)[:, None], "alightings": flows.sum(0)[:, None], "hour": by_hour, "flow": flows}
    return float(questions.score_tables({name: csr_matrix(table) for name, table in found.items()})["score"])
