"""The tuned numbers of a stream's estimator and of `auto`. They bear on accuracy, and never on the guarantee.

They were tuned on the streams that docs/accuracy.md marks as tuned on. A "signal" is a sum in noise scales.
"""

from fractions import Fraction

# The network's total (estimation/total.py). One filter runs for each combination of the four lists.
TOTAL_LEVEL_CHANGES = (4e-5, 3e-4, 2e-3, 8e-3, 0.025, 0.07, 0.2)  # per tick, as shares of the peak
TOTAL_SLOPE_CHANGES = (1e-6, 1e-5, 6e-5, 3e-4, 1.2e-3, 5e-3)  # the same
TOTAL_SLOPE_TICKS = (25, 300)  # how long a slope lasts
TOTAL_SCATTERS = (1e-4, 1, 6)  # the variance of one tick's total, as a multiple of a Poisson count's
# Of a filter's log likelihood, at each measurement: while the cells are faint, which makes those rare, and once busy.
TOTAL_FORGETTINGS = 0.8, 0.98

# Each unit's share of the total (estimation/tracker.py). One filter runs for each pair of a drift and a scatter.
DRIFTS = tuple(4.0**power for power in range(-7, 3))
SCATTERS = (1e-4, 0.03, 0.3, 1, 3)
PRIOR_DRIFT, PRIOR_DRIFT_LOG_SD = 0.01, 3
SHARE_FORGETTING = 0.97
LOWEST_LOG_LIKELIHOOD = -20.0  # no filter falls so far behind that a change in the stream cannot bring it back
SCATTER_RULED_OUT = 0.02  # the posterior weight under which Poisson scatter no longer sets the margins
EMPTY_UNIT_SHARE = 0.2  # an empty unit varies as much as one with this part of the mean share
SDS_TO_CONFIRM = 2.5  # in a measurement, and in the mean of those before it

# From measurements to shares (estimation/estimator.py)
LOWEST_TOTAL_SHARE = 0.1  # shares of a total under this part of the peak would be mostly noise
PATTERN_ERROR = 0.1  # the relative error of a total that is inferred from the known shares
# A total under this many variances of its noise, once squared, counts as 0. Few measurements have heavier tails.
TOTAL_THRESHOLD, EARLY_TOTAL_THRESHOLD = 1.5, 12
RESIDUAL_WEIGHT = 0.25  # of the latest measurement, in the mean residual
USUAL_CHANGE, BUSY_CHANGE = 0.25, 0.05  # the relative spread of a group around a pattern of faint or of busy cells
DISTRICT_SIGNALS = 4, 15  # while the cells are faint, and once they are busy
TOTAL_SIGNAL = 17  # times √districts, so that their sum still tells the total
MOST_DISTRICTS, CELLS_PER_DISTRICT = 200, 8
DISTRICT_POWER = 0.7  # of the shares, by which districts are made equal
CHANGE_TO_RECUT = 0.5  # the sum of the changes in the shares
LONG_ROAD = 3000  # metres, up to which a longer road is first taken to be busier

# The pattern (estimation/pattern.py)
FAINT_RUN, FAINT_CELL = 0.2, 2.0  # the signal under which a run, or a cell off roads, becomes part of a block
BLOCK_SIGNAL, MOST_BLOCKS = 1.8, 1000
BLOCK_SPREAD = 0.5  # the relative error of a part of a block
ROAD_PRIOR_SIGNAL = 120  # under this, the road prior has too little to learn from
SIGNAL_TO_REPLACE = 0.7  # a pool with less of the pattern's signal only corrects it
ABOVE_EXPECTED = 4  # what is so many times its prior or its surroundings may be one person
ALLOWANCE = 2  # the signal that one person may leave in a group
BUSY_PERSON = 2  # busy cells are tested so often that one person would pass by chance, so they count as so many
EARLIER_ERROR = 0.7  # the variance of an earlier release's share, against the square of its noise or of itself
CELLS_FOR_CLASSES, CELLS_FOR_FINE_CLASSES = 200, 3000  # busy cells get a prior for each class
CLASS_QUANTILES = ((0.4, 0.7, 0.9), (0.7,)), ((0.25, 0.5, 0.7, 0.85, 0.93, 0.98), (0.5, 0.8, 0.95))
SURROUNDING_LEVELS, SURROUNDING_WEIGHT = 4, 0.3  # of ever larger squares, and a cell's weight against the level before
SDS_TO_APPEAR, SDS_TO_STAY, FEW_SIGNIFICANT = 2.0, 1.5, 3

# Margins (estimation/counts.py). A pattern of faint cells goes stale: a cell's relative variance around it rises.
STALE_RATE, MOST_STALE = 0.035, 0.295  # for each length of the published mean, and at most
EARLIER_STALE = 0.2  # what it is for an earlier release
QUEUE_CHANGE = 0.3  # the relative change of one road segment by itself, at any age: queues come and go
DISTRICT_CHANGE = 0.52  # the most that a district changes, against a cell
CHANGE_CORRELATION = 0.3  # between the changes of two segments of a street
TOTAL_ERROR, ZONE_ERROR = 1.5, 1.5  # the variance of the total and of a square, against what the estimator expects
TICKS_IN_PLACE = 2  # a person stays in a cell for about so many ticks, which makes a mean vary more

# What is shown
LONGEST_TREND = 30  # ticks for which the total's trend is carried forward
SMALLEST_VALUE = 0.1  # smaller ones would be drawn as nobody
EASE_TO_STAY = 0.75  # this part of a threshold keeps a value on show, so that it does not flicker
MARGIN_TO_APPEAR = 0.9  # of the value
COVERAGE_TO_REFINE, COVERAGE_TO_STAY = 0.75, 0.55  # the share of all people that a level's shown zones must hold
CROWDED_CELL = 10  # people in the mean cell, from which single ticks are published
STREET_SDS, LONGEST_STREET, LARGEST_CONTRAST = 6, 6000, 8  # see `join_streets`
CHANGE_TO_REJOIN = 0.4  # the sum of the changes in the segments, against their total
HINDSIGHT_MINUTES = 1440  # for which a band of the model waits for a sharper pattern
SPOT_SIZES = (0.3, 1.5)  # people, between which a segment of the model may be one parked vehicle

# The first tick of `auto` (mechanism/auto.py)
FIRST_TOTAL = Fraction(1, 40)  # of ε, once; less than SHORT_SHARE
NEGLIGIBLE_SCALE = 0.25  # a noise scale that leaves nearly every count as it is
MOST_FIRST_SNAPSHOTS = 16  # in a window: the first one pays for the first total too
USUAL_DRIFT = 0.002  # assumed until there are measurements to learn from

# What `auto` measures next (mechanism/schedule.py). Lengths are in ticks for each unit of the noise scale.
SHORT_SHARE = Fraction(1, 5)  # of the budget
SHORT_LENGTHS = 4, 1.2  # times 1 / √total, while the cells are faint, and once they are busy
SHORT_GROWTH = 0.2  # the longest short pool, against the history
CELL_SIGNAL = 1.25  # cells are worth measuring one by one when the median person's has this signal
CROWDING = 3  # off roads, that cell is taken to be so much busier than its block suggests
SMALL_SCALE = 2  # with no more noise than this, cells are never faint
FIRST_POOLS = (70, 0.75), (900, 3.1)  # the signal that a long pool waits for, and how long: of blocks, and of runs
LEAST_SIGNALS, MOST_SIGNAL = (1.15, 0.35), 1.5  # of later ones, against the pattern's; less after an earlier release
LONGEST_POOL = 32
POOL_GROWTH = 0.7  # a long pool's length, against the history before it
LONGEST_PERIOD = 120  # ticks between snapshots
LEAST_DRIFT = 0.001  # a stream that has been still may yet move
STILL_TOTAL = 0.02  # short pools are not worth their budget if the total moves by less during a long one
FEW_CELLS, MANY_CELLS = 8, 1000
NOISE_WEIGHT = 0.5  # the extra weight of noise, in choosing the number of snapshots
ERROR_TO_SWITCH, ERROR_TO_LEAVE_SNAPSHOTS = 0.9, 0.8  # a new schedule must promise this part of the present error
