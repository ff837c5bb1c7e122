"""Errors and notes, made of typed parts and worded last."""
