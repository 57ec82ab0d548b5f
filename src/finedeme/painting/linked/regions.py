from finedeme.painting.inflation import Totals, c_factor  # noqa: F401
