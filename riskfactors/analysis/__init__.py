"""Questions asked of a Fit, one to a file. Each returns numbers, never formatted text."""
