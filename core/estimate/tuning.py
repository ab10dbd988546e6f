"""The engine's tuned numbers. They bear on accuracy, and never on the guarantee.

They were tuned on Singapore's and Guadalajara's trips, and on generated cities.
"""

# Moving a model towards a measurement
TRUSTED_SDS = 3.0  # a value further than this from its measurement is moved the whole way, or nearly
LOG_SPREAD_SD = 0.7  # the standard deviation of the logarithm of a spread, before the data is seen
LEAST_SHARE = 0.05  # of what was expected, or of the noise if that is less: a value cannot be told from zero
LEAST_KEPT = 0.2  # of its estimate, when a value is moved towards a sum

# The correction for the cap. Masses are kept counts, in scales of the overflow's noise.
BLOCK_MASS = 12  # in a block of cells whose overflow is measured together
HUB_MASS = 5  # from here a cell is a block of its own
BLOCK_SPREAD = 0.2  # of a block's overflow, around its share of the whole
CELL_SPREAD = (0.35, 0.6)  # the least and the most that is assumed of a cell's overflow, around its share of a block
LARGE_FACTORS = (1.8, 3.0)  # corrections between which the least rises to the most
FINE_SPREAD = 0.3  # the same for a cell that has no measured block, such as a flow
REGIONAL_SPREAD = 0.19  # the part of that which neighbouring cells have in common

# Districts
EMPTY_WEIGHT = 0.1  # of the mean weight, added to each place so that empty land is divided too

# The second look. Sizes are numbers of people.
SMALLEST_CROWD = (400, 150)  # at ε = 1, and at any ε: the ordinary tables show what is smaller
LARGEST_SCORE = (4, 1500)  # in smallest crowds, and at least; a higher one would let busy rows hide a crowd elsewhere
CROWD_SCALES = 4  # the smallest crowd, in noise scales of the test; noise alone passes it once in a hundred runs
PICKING_SCALES = 3  # by so many noise scales a crowd is ahead of its rival, when its cell is picked
CROWD_NOISE = 0.04  # the noise scale of a crowd's count, as a share of its score
LOOKING_SHARES = (0.06, 0.2)  # of ε: the most for one step, and what may be spent before the last crowd is sought
MOST_CROWDS = 12
