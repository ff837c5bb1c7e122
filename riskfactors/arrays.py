"""Names for the kinds of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
"""Always float64; NumPy's own annotations lose track of the width too often to say so."""
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
