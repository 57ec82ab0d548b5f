"""log and lgamma in plain arithmetic, so that loops over them vectorise; libm's do not."""

import numpy as np

from finedeme.jit import compiled

inlined = compiled(forceinline=True, fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True)

_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of sqrt(1/2)
_LOG_TWO = 0.6931471805599453
_HALF_LOG_TAU = 0.9189385332046728
_STIRLING_FROM = 4.0  # from here up, the series below is good to 3e-9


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
def _stirling(z: float) -> tuple[float, float]:
    """A pair (value, factor) with lgamma(z) = value - log(factor)."""
    small = z < _STIRLING_FROM
    u = z * (z + 3.0)
    factor = u * (u + 2.0) if small else 1.0
    z = z + 4.0 if small else z
    r = 1.0 / z
    r2 = r * r
    series = r * (1 / 12 - r2 * (1 / 360 - r2 * (1 / 1260 - r2 * (1 / 1680))))
    return (z - 0.5) * log(z) - z + (_HALF_LOG_TAU + series), factor


@inlined
def lgamma_sum(y: float, z: float) -> float:
    """lgamma(y) + lgamma(z), which share one logarithm."""
    first, first_factor = _stirling(y)
    second, second_factor = _stirling(z)
    return first + second - log(first_factor * second_factor)


@inlined
def lgamma(z: float) -> float:
    value, factor = _stirling(z)
    return value if z >= _STIRLING_FROM else value - log(factor)
