"""A fit with a random intercept for each centre."""
