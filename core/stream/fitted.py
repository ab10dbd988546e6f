"""The constants of the stream's estimator and of the `auto` allocator.

They were FITTED: chosen by trial, for accuracy on the streams that docs/stream-accuracy.md lists as seen. Figures on
those streams are therefore too favourable. No constant here has any part in the privacy guarantee.
"""

from fractions import Fraction

# The network's total (estimation/total.py). One filter runs for each combination of the four lists.
TOTAL_LEVEL_CHANGES = (4e-5, 3e-4, 2e-3, 8e-3, 0.025, 0.07, 0.2)  # per tick, as shares of the peak
TOTAL_SLOPE_CHANGES = (1e-6, 1e-5, 6e-5, 3e-4, 1.2e-3, 5e-3)  # the same
TOTAL_SLOPE_TICKS = (25, 300)  # how long a slope lasts
TOTAL_SCATTERS = (1e-4, 1, 6)  # the variance of one tick's total, as a multiple of a Poisson count's
TOTAL_FORGETTING = 0.98  # of a filter's log likelihood, at each measurement

# Each unit's share of the total (estimation/tracker.py). One filter runs for each pair of a drift and a scatter.
DRIFTS = tuple(4.0**power for power in range(-7, 3))
SCATTERS = (1e-4, 0.03, 0.3, 1, 3)
PRIOR_DRIFT, PRIOR_DRIFT_LOG_SD = 0.01, 3
SHARE_FORGETTING = 0.97
LOWEST_LOG_LIKELIHOOD = -20.0  # no filter falls so far behind that a change in the stream cannot bring it back
SCATTER_RULED_OUT = 0.02  # the posterior weight under which Poisson scatter no longer sets the margins
EMPTY_UNIT_SHARE = 0.2  # an empty unit varies as much as one with this part of the mean share

# From measurements to shares (estimation/estimator.py).
LOWEST_TOTAL_SHARE = 0.1  # shares of a total under this part of the peak would be mostly noise
PATTERN_ERROR = 0.1  # the relative error of a total that is inferred from the known shares
PERSISTENCE_PRIOR_SD, PERSISTENCE_ERROR, PERSISTENCE_FORGETTING = 0.25, 0.05, 0.6
RESIDUAL_WEIGHT = 0.25  # of the latest measurement, in the mean residual
SDS_TO_APPEAR, SDS_TO_STAY = 2.0, 1.5  # a significant share, in standard deviations of its own estimate
FEW_SIGNIFICANT = 3
SDS_TO_CONFIRM = 2.5  # in a measurement, and in the mean of those before it

# Groups of units with a prior of their own (estimation/groups.py).
UNITS_FOR_GROUPS, UNITS_FOR_FINE_GROUPS = 200, 3000
SURROUNDING_LEVELS = 4  # levels of ever larger squares that count as a unit's surroundings
SURROUNDING_WEIGHT = 0.3  # the weight of a unit in each, against the square before

# What is shown (estimation/views.py, significance.py and publisher.py).
LONGEST_TREND = 30  # ticks for which the total's trend is carried forward
# A total under this many variances of its noise, once squared, counts as 0. Few measurements have heavier tails.
TOTAL_THRESHOLD, EARLY_TOTAL_THRESHOLD = 1.5, 12
VALUE_TO_APPEAR, VALUE_TO_STAY = 0.1, 0.05  # smaller values would be drawn as nobody
FLOOR_TO_STAY = 0.75  # this part of the floor keeps a value on show, so that it does not flicker
COVERAGE_TO_REFINE, COVERAGE_TO_STAY = 0.75, 0.55  # the share of all people that a level's shown zones must hold

# Means over recent ticks (estimation/means.py).
CROWDED_CELL = 10  # people in the mean cell, from which single ticks are published
MARGIN_TO_APPEAR = 0.9  # of the value
TOTAL_ERROR = 1.5  # the variance of the total, against what its filters expect
ZONE_ERROR = 2.5  # the variance of a square's share, against what the estimator expects without a baseline
TICKS_IN_PLACE = 2  # a person stays in a cell for about so many ticks, which makes a mean vary more

# Streets (streets.py).
STREET_SDS = 2.8  # that joining aims for
STREET_CORRELATION = 0.03  # between the errors of two segments' means
CHANGE_TO_REJOIN = 0.4  # the sum of the changes in the segments, against their total

# One person alone (alone.py)
SPOT_SIZES = (0.3, 1.5)  # people, between which a segment of the model may be one parked vehicle

# The baseline (estimation/baseline.py and mechanism/schedule.py).
BASELINE_ERROR = 0.7  # the variance of a shrunk share, against the square of its noise or of itself
BASELINE_CHANGE = 0.35  # the relative standard deviation of a cell's share today, around the earlier one
BASELINE_ZONE_CHANGE = 0.12  # the same for each level of squares, since neighbours change together
MOVED_ERROR = 0.5  # the variance that a share gains, against the square of how far its square moved it
BASELINE_SDS = 2.0  # an earlier share that is this far above its noise is significant
BASELINE_ZONE_SHARE = 0.5  # of the budget, for the squares
BASELINE_ZONE_SIGNAL = 8  # the sum of a typical person's square in a short pool, in noise scales
BASELINE_TOTAL_SIGNAL = 30  # the same for the total
BASELINE_SIGNAL = 0.03  # the sum of the mean cell in a pool of the runs, at least, in noise scales
LONGEST_POOL = 32  # of the runs, in ticks per unit of the noise scale
BASELINE_POOL_GROWTH = 2  # such a pool's length, against the history before it
BASELINE_MEMORY = 50  # in the same ticks: after so long, a pool's weight has fallen to 1/e
RUN_SQUARE = 1000  # metres; the length of a run suits the traffic in a square of this size
WEIGHT_TO_RECUT = 2  # of a pool, against all before it
NETWORK_SIGNAL = 100  # noise scales in all runs together, under which the network prior has nothing to learn from
BUSY_CELL = 2  # the cells are measured one by one once the median person's sums to so many noise scales in a window
SMALL_SCALE = 2  # or if the noise scale is no larger
ABOVE_EXPECTED = 4  # a run's share is at most so many times its prior's median, unless several people are surely there

# The first tick of `auto` (mechanism/auto.py).
FIRST_TOTAL, FIRST_ZONES = Fraction(1, 40), Fraction(1, 10)  # of ε, once; together less than ZONE_SHARE
NEGLIGIBLE_SCALE = 0.25  # a noise scale that leaves nearly every count as it is
MOST_FIRST_SNAPSHOTS = 16  # in a window: the first one pays for the first total too
USUAL_DRIFT = 0.002  # assumed until there are measurements to learn from

# What `auto` measures next (mechanism/schedule.py).
ZONE_SHARE = 0.25  # of the budget, while zone totals are measured
LONGEST_PERIOD = 120  # ticks between snapshots
SIGNAL = 3.5  # a level is worth measuring when a typical person's unit sums to this many noise scales
CELL_SIGNAL = 1.25  # less for the cells themselves: they are the map, and each measurement adds to the last
ZONE_SIGNAL = 15  # the same, for the mean zone in a short pool
POOL_GROWTH = 0.7  # a pool's length, against the history before it
CROWDING = 0.25  # splitting units n ways is taken to concentrate people by n to this power, until measured
LEAST_DRIFT = 0.001  # a stream that has been still may yet move
STILL_TOTAL = 0.02  # zone totals are not worth their budget if the total moves by less during a pool
FEW_CELLS, LARGE_NETWORK = 8, 1000
NOISE_WEIGHT = 0.5  # the extra weight of noise, in choosing the number of snapshots
MOVING_PATTERN = 0.03  # a pattern that loses more of its strength between measurements is moving
ERROR_TO_SWITCH = 0.9  # a new schedule must promise this part of the present error
ERROR_TO_LEAVE_SNAPSHOTS = 0.8
