"""The tuned numbers of a traffic release. Those of the road prior are in `network/tuning.py`.

They were tuned on San Francisco's cabs of 21 May 2008, and on simulated fleets in Athens. They bear on accuracy, and
never on the guarantee. A size "in scales" is in the noise scale of its own table.
"""

from fractions import Fraction

# Shares of ε. Traffic is "faint" if it is too thin for streets.
TOTAL_SHARES = (Fraction(1, 200), Fraction(1, 20))  # the second is spent if the first leaves the total unclear
SURVEY_SHARE, FAINT_SURVEY_SHARE = Fraction(3, 100), Fraction(3, 20)
# The percentage of the rest that goes to the table by time. It rises with the mean segment's traffic, in scales.
TIME_PERCENT, TIME_PERCENT_AT = (22, 50), (3, 12)
FAINT_TIME_PERCENT, ONE_BAND_PERCENT = 40, 4  # with one band, that table only divides busy runs into segments

# How fine the tables are
CLEAR_TOTAL = 15  # scales
FAINT_TOTAL, FAINT_RUN = 800, 0.15  # scales; traffic is faint if the total and the mean run are under both
SURVEY_COUNT, BLOCK_COUNT, DISTRICT_COUNT = 1.3, 4, 5  # scales that a cell is meant to hold; a district, in each band
SURVEY_SEGMENTS = 30  # the fewest in a cell of the survey
MANY_DISTRICTS, DISTRICT_GROWTH = 30, 0.6  # from so many, their number grows only by this power of the traffic
DISTRICT_POWER = 0.7  # of the traffic, by which districts are made equal; under 1, quiet ones are less vast
RUNS_PER_BLOCK = 12  # areas are merged from blocks of so many runs
LEAST_EXCESS = 0.5  # scales; a smaller estimate of one person's excess counts as 0, or thousands of them would add up

# The second look: which runs get their own rows by time
PLENTY = 1.5  # scales in the mean band of its mean segment, from which every run does
EVENT = 5.0  # scales in all, under which no event could be placed in time
SUSPECTS = 40  # segments of the least expected runs above that, and as many of the busiest
EVENT_ODDS = 0.1  # that such a run holds an event, before its total is seen
EVENT_SIZES = (1, 2, 3, 4, 6)  # the segments and the bands that an event may take, beside all of them
TOTAL_SPREAD = 0.6  # of the logarithm of a run's usual total, around what the road prior expects
BAND_SPREAD = 0.35  # the relative spread of a segment's band, around the model
OUTLIER_SDS = 4.0  # of the noise; a cell that is further from the model, as in a closure, is taken as measured
VISIT_MINUTES = 4.0  # the variance that chance gives a count, for each minute in it

# The districts' profiles
PROFILE_RANGES = (700.0, 2000.0, 6000.0)  # metres over which the correlation of two places may fall to 1/e
OWN_VARIANCES = (0.05, 0.5)  # of a district alone, beside 1 for what it shares with its neighbours
ZONES_PER_DISTRICT = 12
LEAST_PROFILE = 0.05  # of the network's profile, under which no zone's profile falls
MODELLED_MINUTES = 30  # a modelled interval of a street is widened until it holds so many vehicle-minutes

# Sums of the model. No margin of a layer rests on these.
SHARED_ERROR = 2.5  # how much larger the variance of a sum of estimates is than the sum of their variances
RUNS_TOGETHER = 300  # nearly empty roads all get a little too much; over so many runs, that equals their noise
RUN_SPREAD, BLOCK_SPREAD = 0.5, 1.0  # the relative error of a part of a run, and of a part of a block
PROFILE_SPREAD = 0.2  # the same of a street's share of a band, around that of its district
