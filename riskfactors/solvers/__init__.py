"""Maximising a likelihood, profiling it, and deciding whether it has a maximum."""
