"""The tuned numbers of a summary's margins, for what a release does not measure. They were tuned on the benchmark."""

# Withheld stops, of which only the sum is known
POOL_SPREAD = 1.5  # the variance among quiet stops, over the square of their mean
POOL_CLUSTERING = 0.6  # how far the mean of one side of an area differs from that of the other, as a share

CUT_UNEVENNESS = 0.5  # the variance of the share of a place's count that lies in a part p of it, over p × (1 − p)
CUT_IN_RATIO = 0.3  # how much of that error stays in a speed: the spread of the speeds along one road
TIME_UNEVENNESS = 0.3  # the least between the patterns over time of two places

# Errors that a like release would repeat, so that they cancel in a change
REGIONAL_ANEW = 0.5  # of the error that neighbouring places share, the part that does not
QUIET, QUIET_BIAS = 0.1, 0.4  # a place under this share of a measured cell, and the bias of its estimate

COMPLETE = (
    0.95  # the share of the records that must have a measure, for a sum of about zero to mean that there were few
)
