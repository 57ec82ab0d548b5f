"""Names for the array types that pass between the layers."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

if TYPE_CHECKING:
    MaybeSparse: TypeAlias = Floats
else:

    class _AnyMatrix(type):
        def __instancecheck__(cls, value: object) -> bool:
            return hasattr(value, "shape")

    class MaybeSparse(metaclass=_AnyMatrix):
        """A NumPy array or a SciPy `csr_array`, named without the cost of importing SciPy."""
