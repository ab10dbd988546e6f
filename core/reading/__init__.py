"""One reading layer for every job: tables, then the ids, numbers, times and places in them.

A table yields chunks of raw values. A chunk's index is the row number that messages quote (1 is the
first row under the header), so a column carries all that an error needs to name.
"""
