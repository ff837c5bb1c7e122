"""Choosing a model that predicts, and judging how well it does."""
