"""The regret of a multinomial: the log of the normaliser of its maximised likelihood.

For n rows and a + 1 values, the normaliser is the sum of t(0) = 1, ..., t(n), where
t(k + 1) / t(k) = (n - k) (a + k) / (n (k + 1)) (Mononen and Myllymäki, 2008). The terms have one peak, so
those that a double can notice are O(sqrt n), however many values there are.

>>> round(math.exp(regret(2, 2.0)), 9)
2.5
"""

import math

from kcshell.jit import kernel

_NEGLIGIBLE = 1e-20
_STIRLING = 1e4
"""From here on, what Stirling's series leaves after 1 / 12x is below rounding."""


@kernel
def _log_rising(a: float, k: int) -> float:
    """log a (a + 1) ... (a + k - 1), without the cancellation of two huge lgammas."""
    if a < _STIRLING:
        return math.lgamma(a + k) - math.lgamma(a)
    return (a - 0.5) * math.log1p(k / a) + k * (math.log(a + k) - 1) + (1 / (a + k) - 1 / a) / 12


@kernel
def regret(n: int, values: float) -> float:
    if values == 1:
        return 0.0
    a = values - 1
    reach = n * (1 - 1 / a)
    peak = int(2 * reach / (1 + math.sqrt(1 + 4 * reach / a)))
    total, term, k = 1.0, 1.0, peak
    while k < n and term > _NEGLIGIBLE:
        term *= (n - k) / n * (a + k) / (k + 1)
        total, k = total + term, k + 1
    term, k = 1.0, peak - 1
    while k >= 0 and term > _NEGLIGIBLE:
        term /= (n - k) / n * (a + k) / (k + 1)
        total, k = total + term, k - 1
    falling = _log_rising(n - peak + 1.0, peak) - peak * math.log(n)
    return falling + _log_rising(a, peak) - math.lgamma(peak + 1.0) + math.log(total)
