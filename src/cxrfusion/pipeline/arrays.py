"""Names for the array types that pass between modules."""

from typing import Any

from numpy.typing import NDArray

# They tell the reader the element type. OpenCV's and NumPy's own annotations are too loose for mypy to hold them to it.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]
Pixels = NDArray[Any]  # bytes; bone is bright
