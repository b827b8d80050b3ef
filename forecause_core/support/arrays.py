"""Names for the array types in signatures."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Flags = NDArray[Any]
Indices = NDArray[Any]
