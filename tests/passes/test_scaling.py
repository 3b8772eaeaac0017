import numpy as np
import pytest

from fastmil._passes.features import varies


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_column_that_differs_by_rounding_alone_is_constant(dtype):
    low = np.array([0.3, 0.3, 1e6, 0, 0], dtype)
    high = np.array([0.3, 0.31, 1e6 + 1, 1e-12, 0], dtype)
    high[0] = np.nextafter(high[0], high[1])
    assert varies(low, high, np.dtype(dtype)).tolist() == [False, True, True, True, False]
