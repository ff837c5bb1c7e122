"""Many exposures, each added alone to one model."""
