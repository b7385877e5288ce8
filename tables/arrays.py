"""The array types of the numerical core."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
type IndexArray = NDArray[np.uint32]
"""Unsigned, which spares compiled loops a check for negative indices."""
