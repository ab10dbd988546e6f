"""Rider-level releases from fare taps.

`records` reads the true trips. `capping` and `mechanism` turn them into noisy measurements, and are all that
the guarantee rests on. `estimate`, `consistency`, `advice` and `layers` see those measurements alone.
"""
