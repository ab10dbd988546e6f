"""Runs fastmm for `benchmarks.matching`, in an environment of its own. Its table of shortest paths is not timed."""

import sys
import time
from pathlib import Path

import fastmm
import numpy as np

folder = Path(sys.argv[1])
given, network = dict(np.load(folder / "given.npz")), fastmm.Network()
for segment, points in enumerate(np.split(given["xy"], np.flatnonzero(np.diff(given["line"])) + 1)):
    ends = given["ends"][2 * segment : 2 * segment + 2].tolist()
    for backward, step in enumerate((1, -1)):
        network.add_edge(2 * segment + backward, *ends[::step], list(map(tuple, points[::step].tolist())))
network.finalize()
matcher = fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, 1500.0, cache_dir=folder)

fixes, seconds = given["fixes"], 0.0
found = np.full(len(fixes), -1)
for rows in np.split(np.arange(len(fixes)), np.flatnonzero(np.diff(fixes[:, 0])) + 1):
    track = fastmm.Trajectory.from_xyt_tuples(list(map(tuple, fixes[rows, 1:].tolist())))
    began = time.process_time()
    result = matcher.match(track, max_candidates=8, candidate_search_radius=30, gps_error=8, reverse_tolerance=20)
    seconds += time.process_time() - began
    for part in result.subtrajectories:
        for way in part.segments:
            if edges := way.edges:
                found[rows[way.p1.trajectory_index]] = edges[-1].edge_id // 2
np.savez(folder / "found.npz", segment=found, seconds=seconds)
