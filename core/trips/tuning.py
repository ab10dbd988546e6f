"""The tuned numbers of the model of trips. They bear on accuracy, and never on the guarantee.

They were tuned on Singapore's and Guadalajara's trips, and on generated cities. A *scale* is that of a table's noise.
A *spread* is a relative standard deviation that is assumed until the data shows another. Shares are of the whole ε.
"""

from fractions import Fraction

# The budget. A pair is a table's weight where trips are scarce, and where they are plentiful.
SCARCE_AND_PLENTIFUL = (30, 300)  # kept trips at an average place, in scales at the whole ε
PLACES = (0.69, 0.14)
DEPARTURES = (0.16, 0.24)
ARRIVALS = (0.04, 0.12)
FLOWS = (0.08, 0.44)
LARGE_PAIRS = (0.31, 0.44)  # where they are published
OTHER_LARGE_PAIRS = 0.2  # where they only serve the model
DISTANCES = (0.02, 0.055)  # the least and the most
DISTANCE_NOISE = 0.005  # the scale that those classes are meant to get, as a share of all kept trips
LOOPS = Fraction(7, 10)  # of the ε of the distances
STOPS_IN_ZONES, CORRIDOR_TIMES, PAIR_TIMES = 0.6, 0.1, 0.25
BOTH_SPLITS = 1.4  # times the weight of the departures, where there are both categories and times
GROUPS_SHARE = Fraction(2, 5)  # of that, for the table by category
BY_SLOT = (0.45, 0.22, 0.05)  # where counts by place and slot come first: they, a side's totals, or unpublished totals
SIZE_SHARES = (
    Fraction(1, 200),
    Fraction(3, 200),
    Fraction(1, 10),
    Fraction(1, 3),
)  # the total is measured again until it is clear
FOR_CHOICES = Fraction(1, 25)  # about what the total, the second look and the tests take, for a forecast
CLEAR_SCALES = 5
CLEAR_TOTAL = 3.5  # standard deviations; under this, the total and every count are withheld

# Whether a fine table is worth its ε
LARGE_LEVEL = 0.6  # of the threshold: the excess over this is near the trips in published counts
ENOUGH_BY_BAND, ENOUGH_BY_GROUP, ENOUGH_IN_PAIRS = 0.12, 0.4, 0.02  # of the trips; areas show a few groups well
LARGE_STEP, MOST_LARGE_STEPS, LARGE_SCALES = Fraction(1, 1000), 12, 8  # the cost of such a test, and a clear yes
PAIR_CELL_SCALES = 20  # kept trips of an average pair and slot; below it the model is as accurate
# The main layer gets wider rows if it would publish less than this share of the trips, and they so many times as much.
NEARLY_EMPTY, WORTH_WIDENING = 0.25, 2
FEWEST_ARRIVAL_DISTRICTS = 3

# The second look. A crowd must exceed so many times the other riders of its place.
USUAL_IN_SLOT, MANY_BANDS = (Fraction(1), Fraction(1, 2)), 12  # among few bands, and among many
USUAL_IN_PAIR, USUAL_ON_SIDE = Fraction(1, 4), Fraction(3, 4)
MANY_TRIPS, MANY_CAPPED = 4, 0.25  # the cap, and capped riders' share of the kept trips, from which sides are searched
ROOM_FOR_CROWD = 1.1  # the least boardings of a slot, for each 1 of a crowd that alights in it

# Places
NEIGHBOURS = 20
PRIOR_GROUPS = ((40, 4), (400, 12))  # places with like neighbours share a prior: (places in a group, most groups)
PRIOR_ERROR = 0.5  # of the uncertain trips of such a group
LEAST_VARIANCE = 0.6  # of the noise's. A quiet place alone is known better, but shares its error with its neighbours.
REAL_SCALES = 5  # from here, trips at no known place are not noise
ALLOWANCE = 6  # one person counts in full for half as many scales at a place
SHARED_SCALES = 12  # a place with fewer trips than this from all but its busiest person does not get that person's
FINE_ALLOWANCE, FINE_SHARED_SCALES = 3, 5.5  # the same two for a flow, or for a slot of a district

# One table for boardings and alightings
IMBALANCE = (
    0.04,
    0.12,
)  # of the trips, beyond chance: the least that is assumed, and the most that one table can serve
IMBALANCE_PER_SCALE = 1.3  # from this mean difference at a place, two tables are more accurate than one
BALANCE_SCALES, RETEST_SCALES = 4, 4  # the limit of the test, and a miss that is measured again
BALANCE_SHARES = (Fraction(1, 1000), Fraction(25, 1000), Fraction(80, 1000))  # least, most, and not worth it
BALANCE_DISTRICT = 400  # trips; enough for chance to give a difference of only 3%
DIFFERENCE_SHARE = Fraction(1, 25)  # of the ε of the places, for the difference between the sides at busy ones
DIFFERENCE_FROM, DIFFERENCE_SCALES = 4, 3.5  # scales from which a place is busy, and a difference is possible
DOUBTED_SCALES = (1.3, 3)  # of a difference: from where its margin begins to allow for regulars, and does so fully

# Categories with no exits
EXITS_SHARE = Fraction(3, 100)
UNKNOWN_SHARES = (0.05, 0.8)  # of destinations, from which exits are counted: by category, and with no categories

# Journeys and travel times
LATER_SHARES = {"transfers": Fraction(1, 5), "travel": Fraction(3, 10)}  # of what the preparation leaves
INFERRED_FLOWS = 0.3  # the least weight of the flows where destinations are inferred, which is done for their sake
UNCHAINED_SPREAD = 0.3  # of a count's trips that could not be chained, around their share of the whole
TRANSFER_SHARE = Fraction(1, 4)  # of the ε of the transfers, for the share of journeys that have one
TRAVEL_WEIGHTS = {"all trips": 2, "intervals": 3, "areas": 4, "corridors": 6}
CLASSES_SHARE = Fraction(3, 25)  # of the ε of the travel times, for each of the two distributions
TRAVEL_SPARE = 1.5  # a row is planned to have so many times the trips that the target error needs
FEWEST_TRAVEL_ROWS = 3
CORRIDOR_NEED = 0.6  # of the trips that another row needs: longer trips lie nearer to the middle of the bound
CUT_TRIPS = 0.01  # of the trips, that may lie past the edge from which the bound is chosen
PLACE_KM = 5.0  # by which a trip may be longer than the way between the centres of its places

# Slots
CELL_SCALES = 7.0  # kept trips in an average cell of a table by district
HUB_CELL_SCALES, LEAST_HUB_SCALES = 1.7, 12.0  # from here the busiest cell of a place may be publishable
MOST_GROUPS_AT_A_PLACE = 6  # of many categories, such as routes, a district has only a few
SYSTEM_SPREAD, DISTRICT_SPREAD, GROUP_SPREAD, PAIR_SPREAD = 1.0, 0.2, 0.7, 0.5
SEPARATE_SPREAD = 1.0  # from here on, categories are mostly in separate districts
LEAST_UNEVENNESS = 0.5  # of a place's slot, around the profile of its district
SURPRISE = 2  # times the usual, from which the trips of a district's slot may all be at one place
SURPRISE_AT_AN_END = 0.4  # of such trips: the least count of a place at which they may begin or end
LEFT_BY_CROWD = 0.02  # of the alightings that the flows bring in a slot, the least that are not its crowd
REPEATS = 4  # the variance of a cell for each of its trips is the cap ÷ this, since riders repeat their trips

# Flows
MOST_NODES = 1500
DISTRICTS_PER_ROOT = 0.7  # districts for each √(kept trips ÷ scale)
NEARLY_ALL = 1.8  # up to this many places for a district, each is measured alone
DISTANCE_STEP = 1.6  # the ratio of the ends of a class of distances
USUAL_DECAY, DECAY_SD = (-0.1, -0.7), (0.15, 1.0)  # the curvature and the slope of the decay, by class of distance
DISTANCE_SPREAD, FLOW_SPREAD, DIRECTION_SPREAD = 0.15, 0.35, 0.15
LOOP_PARTS, DISTANCE_PARTS = 4, 10  # a rider's round trips, and other trips by distance, count up to the cap ÷ this
SCATTERED = 0.01  # of the trips: from here, crowds that scatter make the two directions differ
STANDING_OUT, ENOUGH_PLACES = 6, 10  # large pairs are measured if so many places have this many of their thresholds
COARSENING = 0.75  # each level of corridors has this many districts for one of the level before
CORRIDOR_SHARE = 0.5  # of the trips between districts that the best level publishes
MAIN_CORRIDORS, MAIN_TOLERANCE = 40, 2.0  # the largest corridors are shown at up to twice the target error
PLAUSIBLE = 3  # times what the gravity model expects; a larger surprise may be one large draw of noise
FEWEST_SPLIT, SPARE = 5, 1.2  # corridors worth a table by time; how far above the threshold a part is planned

# Margins
SELECTION = 1.25  # times the variance: counts that only just pass a threshold have had more than their share of noise
PAIR_SELECTION = 1.8  # the same for large pairs, of which very few pass
DIRECTION = 0.12  # how far one direction is taken to differ from the mean of both, where only that was measured
UNSEEN_PARTS = 4  # the other trips of a crowd's pair have a standard deviation of the threshold ÷ this
TYPICAL_ALLOWANCE = 0.5  # of the correction's variance, by which areas are sized; their margins take all of it
MOSTLY_KNOWN = 0.8  # where this share of the destinations is known, an area must suit its alightings too
ALIGHTING_TOLERANCE = 1.5  # of the target error, for alightings in parts that were cut to suit the boardings

# The error model of the statement
WITHIN_CELL = 0.6  # how much the parts of a measured cell differ from the model, for each 1 that the cells do
NEIGHBOURHOOD = 0.6  # the unevenness of several neighbouring places, for each 1 of a single place
SHRINKAGE = 2  # times the variance of the noise, since shrinkage moves nearly empty cells the same way
