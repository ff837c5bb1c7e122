"""Exact conditional distributions of sufficient statistics, built by convolution."""
