"""Commuters on a grid of stops, with entries only and the true ends beside them."""

import numpy as np
import pandas as pd

from support.taps import stop_list, taps_at

STOPS = stop_list(60)  # three rows of twenty
HUB = 30


def commuters(riders=3000, days=2, seed=0):
    """They go to work and back. A third change at the hub, and a fifth come on one morning only."""
    rng = np.random.default_rng(seed)
    home, work = rng.integers(0, 8, riders) + 20 * rng.integers(0, 3, riders), rng.choice([15, 19, 38, 57], riders)
    changes, once = rng.random(riders) < 1 / 3, rng.random(riders) < 0.2
    pace, legs = rng.uniform(2, 3, riders), []
    for day in range(days):
        for hour, start, end in ((8, home, work), (17, work, home)):
            travels = ~once | (day + hour == 8)
            time = pd.Timestamp("2026-03-02") + pd.to_timedelta(
                1440 * day + 60 * hour + rng.integers(0, 60, riders), "min"
            )
            for route, who, origin, destination, wait in (
                ("A", travels, start, np.where(changes & ~once, HUB, end), 0),
                ("B", travels & changes & ~once, np.full(riders, HUB), end, 50),
            ):
                begin = time + pd.Timedelta(minutes=wait)
                minutes = pd.to_timedelta(np.round(pace * np.abs(origin % 20 - destination % 20)), "min")
                leg = taps_at(
                    np.arange(riders) + 10, origin, destination, time=begin, until=begin + minutes, route_id=route
                )
                legs.append(leg[who])
    return pd.concat(legs).sample(frac=1, random_state=seed, ignore_index=True)
