"""The tuned numbers of speeds. They bear on accuracy, and never on the guarantee. Speeds are in km/h.

They were chosen on simulated fleets in Athens, and on San Francisco's cabs of 19 to 25 May 2008. A size "in scales" is
in the noise scale of its own table.
"""

from fractions import Fraction

# Shares of ε. The last two are of what the survey leaves.
PACE_SHARE = Fraction(1, 100)
TIME_SHARE, STREET_SHARE = Fraction(14, 100), Fraction(16, 100)

# The layers of a table
USUAL_SPEED, USUAL_SPREAD = 28.0, 12.0  # of a fleet, before it is measured
MIDDLE_RATIO, MIDDLES, TOP_SPEED = 1.7, (10.0, 100.0), 140.0  # the middle speed is so many times the mean, in limits
HEADROOM, HEADROOM_GROWTH = 2.2, 0.4  # a row's top speed over its mean; or the latter × √(scales in a cell), if more
NOISE = 1.5  # the scale of the noise on the sum of the layers under way, over that on one layer

# How fine the tables are
RUN_GROWTH = 3.0  # times the traffic of a run in a release without speeds
FAINT_GROWTH = 2.25  # times the traffic that streets need without speeds; with less, their runs leave only one area
DISTRICT_GROWTH = 2.0  # times the traffic of a district in a release without speeds
FAST_ROAD = 1.9  # times the mean speed; such roads have districts and streets of their own
STRICTER = 0.6  # the target error of a street's minutes, as a share of TARGET_ERROR
FAINT_STRICTER = 0.4  # the same for an area where there are no streets, so that most areas have a speed
STREET_SDS = 40.0  # streets grow until their minutes are so many standard deviations, so that they can be split
TWO_WAYS, INTERVAL = 18.0, 13.0  # scales of a street that is split by direction, and of an interval in one direction

# Priors
STRETCHES, BLOCKS = (400.0, 1200.0), (10, 50, 300)  # metres of a stroke, and runs of a block, that have like speeds
FEW_SCALES, RIDGE = 4.0, 2.0  # neighbours with so few scales count for half; the precision of each weight
SHARE_SPREADS = (0.05, 0.07, 0.1, 0.14, 0.2, 0.3)  # of a run's share of the middle speed, around what is predicted
MEMORY = 180.0  # minutes over which the correlation of two intervals falls to 1/e
SPEED_SPREADS, REST_SPREADS = (0.25, 0.12), (0.6, 0.6)  # over time: of a class of roads, and of one row around it
ROW_SPREAD = 0.25  # of a speed or of km in one interval and direction, around the model
SLOWEST = 3.0
CLEAR_TOP = 1.0  # standard deviations at which half of a run's top layer is taken to be its own
TOP_POWER = 7  # of a run's share of the middle speed, by which it gets the rest of the top layer
LEAST_TELLING = 0.2  # of that rest; the runs that get least of it, up to this share, do not count towards its size
CORRELATIONS = (0.6, 0.85)  # of the errors of a sum of km and of its minutes: in one release, and in a change

# What the fixes cannot tell: relative standard deviations against known speeds, by the slots of a leg
LEG_SLOTS = (1, 2, 5)  # the least of each class
STREET_ERRORS, WHOLE_ERRORS = (0.06, 0.12, 0.2), (0.015, 0.04, 0.08)
RIVALS, LEAST_RIVAL = 12, 0.03  # the nearest segments that are looked at, and their least share of a street's vehicles
BESIDE = 25.0  # metres at which a road beside a street counts for 1/e
BESIDE_KM, BESIDE_SPEED = 0.65, 0.4  # where that road is as busy as the street
OUTSIDE_KM, OUTSIDE_SPEED = 0.25, 0.15  # where legs are far longer than the street
CONTRAST = 0.4  # the same, of the difference between the street's speed and the fleet's
LONGEST_STEP = 150_000  # milliseconds; a slower feed gives no speeds, and km for areas only
LONE_SPREAD = 0.3  # of the speed of one person's excess, around that of the others
LARGEST_MARGIN = 0.5  # a speed is withheld if the noise gives it a larger relative margin
