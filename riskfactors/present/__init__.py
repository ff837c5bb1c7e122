"""Results in the words of their reader: labels, layouts and figures."""
