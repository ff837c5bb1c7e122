"""Sizes past which a model is refused before anything is allocated for it. docs/formulas.md lists them."""

FORMULA_LENGTH = 200_000
TEXT_LENGTH = 1_000
NESTING = 50
TERMS = 5_000
FACTORS_IN_A_TERM = 8
COEFFICIENTS = 5_000
SPLINE_COLUMNS = 100
CONTRAST_LEVELS = 200
DENSE_VALUES = 1_000_000_000
EXPANDED_ROWS = 100_000_000
