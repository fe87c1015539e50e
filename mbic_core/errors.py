"""The one exception for mistakes in what a user passed."""


class InputError(ValueError):
    """Data or settings that cannot be used. The message says what arrived and the remedy."""
