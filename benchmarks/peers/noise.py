"""Secure noise beside OpenDP, Google's PyDP, and NumPy's Laplace, which is not safe for privacy."""

from pathlib import Path

import numpy as np
import opendp.prelude as dp
from pydp.algorithms.numerical_mechanisms import LaplaceMechanism

from transit_privacy.core import discrete_laplace

from ..measure import Comparison, timed


def compare(folder: Path, size: float) -> list[Comparison]:
    dp.enable_features("contrib")
    many, few, rows = int(10_000_000 * size), int(50_000 * size), []
    np.ones((3, many))  # so that neither side is timed while the system finds it memory
    for scale in (1.0, 10.0, 100.0):
        opendp = dp.m.make_laplace(dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int), scale)
        pydp = LaplaceMechanism(1 / scale, 1)
        peers = {
            "NumPy (unsafe)": timed(lambda scale=scale: np.random.default_rng().laplace(0, scale, many)),
            "OpenDP": timed(lambda opendp=opendp: opendp([0] * few)),
            "PyDP": timed(lambda pydp=pydp: [pydp.add_noise(0.0) for _ in range(few)]),
        }
        seconds, ours = timed(lambda scale=scale: discrete_laplace(scale, many))
        for peer, (theirs, draws) in peers.items():
            spread = np.std(ours) / np.std(draws)
            assert 0.9 < spread < 1.1  # at scale 1, continuous noise is 4% wider than integer noise
            job = f"{many:,} draws of noise, scale {scale:g}"
            rows.append(Comparison(job, peer, seconds, theirs * many / len(draws), f"ratio of spreads {spread:.2f}"))
    return rows
