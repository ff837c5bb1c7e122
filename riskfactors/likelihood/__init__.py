"""Likelihoods: arrays in, arrays out, over one flat vector of parameters."""
