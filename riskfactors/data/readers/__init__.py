"""A file, or a folder of them, as a DataFrame."""
