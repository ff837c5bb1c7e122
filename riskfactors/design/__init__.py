"""From a formula and a table to the analysed rows and their model matrix."""
