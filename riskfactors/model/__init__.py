"""From options to a Fit: contrasts, tests, covariance and saving."""
