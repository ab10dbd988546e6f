"""The tuned numbers of route loads. They bear on accuracy, and never on the guarantee.

They were tuned on the generated networks of `benchmarks/route_cities.py`.
"""

from fractions import Fraction

# The split of ε. A pair is for scarce and for plentiful trips.
SIZE_SHARE = Fraction(1, 100)
SCARCE_AND_PLENTIFUL = (5.0, 200.0)  # kept trips × ε ÷ cap, for each hop
PAIRS = (0.33, 0.12)
BANDS = (0.3, 0.5)
COUNTER_BANDS = 0.35
PAIR_STRETCHES = 3  # from about eight on, counting the two ends apart has less noise

# Boardings and alightings at stops
POSITION_CLASSES = 5  # between the first hop and the last
STOP_SPREAD, LINE_SPREAD = 0.8, 1.0  # relative: of a stop's use by all lines, and of one line's use around that
LEAST_EFFECT = 0.05
GROUP_CELLS, MOST_GROUPS = 150, 24  # cells that are expected to be alike share a prior
PATTERN_SPREAD = 0.5  # of a pattern's part in a cell that several share, around its share of the vehicles
CLEAR_SDS = 3  # from here, the trips with no exit are not noise
ALLOWANCE = 6  # one person counts in full for half as many noise scales in a cell
SHARED_SCALES = 12  # a cell with fewer trips than this from all but its busiest person does not get that person's
REPEATS = 4  # the variance of a cell for each of its trips is the cap ÷ this, since riders repeat their trips

# Time intervals
CELL_SDS, FEWEST_STRETCHES = 5.0, 2  # trips in an average stretch and interval; a quieter line is one stretch
EVEN_WEIGHT = 0.25  # of a line's mean, added to each link when the line is cut into stretches
ALIKE = 1.5  # the highest load of a published stretch is at most so many times its lowest, noise aside
UNTIMED = (0.02, 0.1, 0.3, 0.6, 1.0)  # the shares of boardings that may not follow the timetable; the best is taken
NO_SERVICE = 0.01  # of the mean interval's scheduled boardings
SYSTEM_SPREAD, BAND_SPREAD = 1.0, 0.25
BLOCK_MINUTES = 180  # a line's neighbouring intervals are unusual together
WITHIN_STRETCH = 0.25  # how far a part of a stretch differs in an interval from its share of the whole period
EXIT_SPREAD = 0.5  # the same for alightings that were not measured by interval

# Crowds
USUAL_IN_BAND, MANY_BANDS = (Fraction(1), Fraction(1, 2)), 12  # a crowd exceeds so many times its stop's other riders
RIDE_NOISE = 0.06  # the noise scale of the sum of a crowd's other ends, as a share of the crowd
LARGE_PART = 0.15  # of a crowd: a stop where so many board or alight ends a stretch
LIKE_OTHERS = 0.1  # the weight of the line's usual alightings, when a crowd's unknown exits are spread

# Margins
LEAST_VARIANCE = 0.3  # of the noise's, in a cell
UNUSUAL, MISPLACED = (
    2.0,
    0.55,
)  # boardings beyond so many times the usual may be a crowd, and this share of it misplaced
REGULARS_SDS = 1.5  # from here, what the cap removed beyond the usual may be a group of regular riders
# Relative, of a link's load and a line's passenger-km, where no exit is recorded. From the sample city and Guadalajara.
EXIT_ERRORS = (0.12, 0.03)
COMMON_ERROR = 0.15  # of a line's standard deviation: the part that all lines share, since they share their priors
LEAST_RELATIVE = 0.02  # the error of any sum of passenger-km over a part of the network
