"""The tuned numbers of the road prior, and of joining segments. Traffic releases and streams both use them.

They were tuned on San Francisco's cabs of 21 May 2008, and on simulated fleets in Athens. They bear on accuracy, and
never on the guarantee.
"""

# The network
SHARPEST_TURN = 40  # degrees that still count as straight on at a junction
HEADING_OVER = 25.0  # metres from an end, over which its direction is taken
EXTRA_EXPOSURE = 15.0  # metres of road whose fixes a segment gets beyond its own length

# Runs and streets
RUN_COUNT = 1.5  # noise scales that a run is expected to hold
LONGEST_RUN, LONGEST_STREET = 1500.0, 4000.0  # metres
LARGEST_CONTRAST = 3.0  # between the traffic per metre of two parts of a street

# The predictors. Distances are in metres.
HIGHEST_COUNT = 20.0  # noise scales; clipping keeps one depot from speaking for its neighbourhood
ALONG = (80.0, 300.0, 1200.0)  # over which the weight of the road straight on falls to 1/e
NEAR, NEAREST_SEGMENTS = (25.0, 80.0), 24  # the same for so many segments in any direction
AROUND = (120.0, 400.0, 1500.0)  # standard deviations of a Gaussian blur

# The regression
DEGREES_OF_FREEDOM = 12  # of the prior's logarithm
LOG_SPREADS = (-1.2, 1.0)  # the limits of the logarithm of its spread
HIDDEN_UNITS = 16
STEPS, BATCH, LEARNING_RATE = 600, 400, 0.02
WORK_FROM_EARLIER = 1_000_000  # steps × the segments of a batch, where the fit starts from an earlier map
WEIGHT_PRECISION = 6.0  # of the normal prior on each weight
FEW_RUNS = 2000  # with fewer, it could fit the noise, so its weights are held nearer to zero
FITTED_VALUES = 15.0  # about how many free values it has, given that prior
TRUST_IN_SHARES = 0.7  # the power of its density by which a run's count is shared among the segments
