"""Effects by variable and level, rather than by coefficient."""
