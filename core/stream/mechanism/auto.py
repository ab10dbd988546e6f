"""The default allocator."""

from ...estimate.estimator import Estimator
from .allocators import Sample
from .meter import Meter


class Auto(Sample):
    def __init__(self, meter: Meter, estimator: Estimator, horizon: int | None) -> None:
        super().__init__(meter)
