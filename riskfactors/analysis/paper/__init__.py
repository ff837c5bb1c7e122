"""The analyses that a paper plans: many exposures, subgroups, subtypes and sensitivity."""
