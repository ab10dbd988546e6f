"""The tuned numbers of map matching. They were chosen on simulated fleets in Athens, and never bear on the guarantee.

Distances are in metres, speeds in km/h, and costs in negative log likelihood.
"""

# The candidates of a fix
CANDIDATES = 3  # strokes
SEARCH_RADIUS = 30.0  # a fix with no road so near gets those within the snapping distance
SIMPLIFIED_BY = 2.0

# The cost of a way
POSITION_ERROR = 9.0
DETOUR_FLOOR, DETOUR_SHARE = 15.0, 0.25  # a detour of the floor plus this share of the straight line costs 1
TURN_COST, UNKNOWN_WAY_COST, WRONG_WAY_COST = 0.5, 3.0, 6.0
HEADING_COST = 2.5  # at each end of an unknown way, for a road at a right angle to it
NEIGHBOUR_GAIN = 0.7  # for a road that is also a candidate of the fix before or after
LENGTH_GAIN = 0.4  # for each factor of e in the length of a stroke, since through roads have most traffic
CORNER_SHARE = 0.8  # of the detour round one corner, which an unknown way is taken to make

# What is movement
LEAST_MOVE = 50.0  # a shorter move may be the error of a receiver at rest
LEAST_CREEP, LONG_LEG = 20.0, 40_000  # metres and milliseconds; chosen with San Francisco's paid trips in view
FASTEST = 180.0  # a faster move is a jump of the receiver
HAIRPIN, HAIRPIN_SPEED = 1.3, 30.0  # so is a turn with a² + b² > HAIRPIN × c², if both its sides are this fast
