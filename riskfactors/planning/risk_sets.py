"""Risk-set sampling: a nested case-control study drawn from a cohort."""
