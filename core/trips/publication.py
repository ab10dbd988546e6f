"""Everything that a release publishes, made from its noisy measurements."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..privacy.threshold import threshold
from ..progress import Progress
from .consistency import Counts, fit_flows, reconcile
from .estimate import Estimate, estimate_flows, estimate_table
from .mechanism import Measured
from .plan import Plan


@dataclass(frozen=True)
class Publication:
    """Counts before withholding. `correction` is how many trips there are for each one that was kept."""

    main: list[Counts]  # as in the plan
    by_stop: list[Counts]
    flows: Counts | None
    correction: float
    threshold: int
    flow_threshold: int


def publish(measured: Measured, plan: Plan, progress: Progress) -> Publication:
    layouts, sides = [*plan.main, *plan.by_stop], len(plan.main)
    estimates = [
        estimate_table(
            measured.tables[layout], layout.places, measured, progress.part(i / len(layouts), (i + 1) / len(layouts))
        )
        for i, layout in enumerate(layouts)
    ]
    correction = round(float(estimates[0].mean.sum() / estimates[0].kept.sum()), 2)
    sensitivity = measured.bounds.cap * Fraction(str(correction))
    least = 0 if plan.target_error is None else threshold(sensitivity, measured.part, plan.target_error)
    estimates = [_without_stray_elsewhere(estimate) for estimate in estimates]
    main, by_stop = reconcile(estimates[:sides], estimates[sides:], plan.places.of_stop)
    progress(1)
    flows, flow_least = None, 0
    if measured.flows:
        flow_estimate = estimate_flows(measured.flows, estimates[0], estimates[1], measured)
        flows = fit_flows(measured.flows, flow_estimate, *main)
        flow_least = max(least, math.ceil(measured.flows.threshold))
    return Publication(main, by_stop, flows, correction, least, flow_least)


def _without_stray_elsewhere(estimate: Estimate) -> Estimate:
    """Where every trip may well have both ends, boardings and alightings come out equal."""
    mean = estimate.mean.copy()
    mean[-1] *= np.where(mean[-1] < 3 * estimate.margin[-1], 1e-6, 1)
    return replace(estimate, mean=mean)
