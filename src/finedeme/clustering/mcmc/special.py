"""log and lgamma in plain arithmetic, so that loops over them vectorise; libm's do not."""

import numpy as np

from finedeme.execution.jit import compiled

inlined = compiled(forceinline=True, fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True)

_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of sqrt(1/2)
_LOG_TWO = 0.6931471805599453
_HALF_LOG_TAU = 0.9189385332046728
LARGE = 6.0  # from here up, Stirling's series below is good to 2e-9


@inlined
def log(x: float) -> float:
    """The logarithm of a positive normal number, to rounding error."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    mantissa = float(np.int64(bits - (exponent << 52)).view(np.float64))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    s4 = s2 * s2
    even = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15)))
    odd = 2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17)))
    return float(np.int32(exponent)) * _LOG_TWO + s * (2.0 + s2 * (even + s2 * odd))


@inlined
def _stirling(z: float, reciprocal: float) -> float:
    square = reciprocal * reciprocal
    series = reciprocal * (1 / 12 - square * (1 / 360 - square * (1 / 1260)))
    return (z - 0.5) * log(z) - z + (_HALF_LOG_TAU + series)


@inlined
def large_lgamma_sum(y: float, z: float) -> float:
    """lgamma(y) + lgamma(z), for arguments of at least LARGE."""
    reciprocal = 1.0 / (y * z)
    return _stirling(y, z * reciprocal) + _stirling(z, y * reciprocal)


@inlined
def _raised(z: float) -> tuple[float, float]:
    """A pair (w, factor) with w at least LARGE and gamma(z) = gamma(w) / factor."""
    u = z * (z + 5.0)
    return (z + LARGE, u * (u + 4.0) * (u + 6.0)) if z < LARGE else (z, 1.0)


@inlined
def lgamma_sum(y: float, z: float) -> float:
    """lgamma(y) + lgamma(z), without a branch."""
    (y, y_factor), (z, z_factor) = _raised(y), _raised(z)
    return large_lgamma_sum(y, z) - log(y_factor * z_factor)


@inlined
def lgamma(z: float) -> float:
    if z >= LARGE:
        return _stirling(z, 1.0 / z)
    z, factor = _raised(z)
    return _stirling(z, 1.0 / z) - log(factor)
