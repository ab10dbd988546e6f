"""The failures that a user can act on. Their messages are private: they may quote the data."""


class TransitPrivacyError(Exception):
    """A refusal whose message names the cause and the remedy."""


class InputError(TransitPrivacyError, ValueError):
    """A parameter or a value that cannot be used as it is."""


class BudgetError(TransitPrivacyError):
    """The ledger refuses a release, or cannot record it."""


class SaturatedError(BudgetError):
    """A stream's window has no budget left at this tick."""


class CancelledError(TransitPrivacyError):
    """The user stopped the run."""
