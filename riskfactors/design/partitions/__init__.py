"""A design over data that are never in one place. Dask is imported only here, and only when such data come.

Each partition is made into an ordinary Design by the ordinary code, from a recipe that holds what was learnt over all
of them. Only levels, counts and parameter-sized sums come back.
"""
