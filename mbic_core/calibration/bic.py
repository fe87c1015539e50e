"""BIC as -log-likelihood + C * dimension, with the constants C of Keribin (2019).

"A note on BIC and the slope heuristic", Journal de la SFdS 160(3), 136-139.
"""

from dataclasses import dataclass
from math import inf, isfinite, log, tau

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mbic_core.columns import numeric_columns, require
from mbic_core.errors import InputError


def bic_constants(n: float, n_underlying: float | None = None) -> dict[str, float]:
    """The penalty for each parameter, given n observations that average n_underlying values.

    "bic" is ln(n) / 2. With l = n_underlying / n values behind each observation, the Fisher
    information is l times larger, and "averaged" adds the O(1) terms (ln l - ln 2 pi) / 2.
    "underlying" is ln(n_underlying) / 2. The last two need n_underlying.
    """
    if not 1 <= n < inf:
        raise InputError(f"n is {n}; give the number of observations, at least 1.")
    constants = {"bic": log(n) / 2}
    if n_underlying is not None:
        if not n <= n_underlying < inf:
            raise InputError(
                f"n_underlying is {n_underlying}, but {n} observations average at least {n} "
                "values. Give the total count over all observations."
            )
        constants["averaged"] = log(n_underlying / tau) / 2
        constants["underlying"] = log(n_underlying) / 2
    return constants


def laplace_constant(n: float, log_prior: float, information: ArrayLike) -> float:
    """One model's penalty for each parameter under the full Laplace approximation.

    `log_prior` is the log prior density at the estimate, and `information` the Fisher information
    matrix of one observation there. With this constant, `loglik_bic` is minus the log
    integrated likelihood up to O(n^-1/2).
    """
    plain = bic_constants(n)["bic"]
    matrix = np.atleast_2d(np.asarray(information, dtype=np.float64))
    if matrix.size == 0 or matrix.shape != (len(matrix), len(matrix)):
        raise InputError(f"information has shape {matrix.shape}; pass a square matrix.")
    if not (isfinite(log_prior) and np.isfinite(matrix).all()):
        raise InputError("log_prior or information holds NaN or infinity; both must be finite.")
    if np.abs(matrix - matrix.T).max() > 1e-6 * np.abs(matrix).max():
        raise InputError("information is not symmetric; pass the whole matrix, not a triangle.")
    try:
        half_log_det = float(np.log(np.linalg.cholesky(matrix).diagonal()).sum())
    except np.linalg.LinAlgError:
        raise InputError(
            "information is not positive definite. Pass minus the Hessian of the mean "
            "log-likelihood, at an interior maximum of an identifiable model."
        ) from None
    return plain - log(tau) / 2 + (half_log_det - log_prior) / len(matrix)


def loglik_bic(loglik: ArrayLike, dimension: ArrayLike, constant: ArrayLike) -> NDArray[np.float64]:
    """-loglik + constant * dimension for each model; the lowest is best.

    The constant is one number, or one for each model.
    """
    loglik, dimension, constant = numeric_columns(
        loglik=np.atleast_1d(loglik),
        dimension=np.atleast_1d(dimension),
        constant=np.repeat(constant, np.size(loglik)) if np.ndim(constant) == 0 else constant,
    )
    require(dimension >= 0, dimension, "dimension", "count the model's free parameters")
    return constant * dimension - loglik


@dataclass(frozen=True)
class Verdict:
    """Where a BIC constant stands against the slope heuristic's minimal and optimal constants."""

    constant: float
    c_min: float
    c_opt: float

    @property
    def accepted(self) -> bool:
        """Below the minimal constant a criterion overfits, and should not be used."""
        return self.constant >= self.c_min

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        if not self.accepted:
            return f"rejected: below the minimal constant {self.c_min:.4g}, so it overfits"
        if self.constant > self.c_opt:
            return f"accepted, but stricter than the optimal constant {self.c_opt:.4g}"
        return f"accepted: between the minimal {self.c_min:.4g} and the optimal {self.c_opt:.4g}"


def bic_verdict(constant: float, c_min: float, ratio: float = 2.0) -> Verdict:
    """Judge a constant by c_min, calibrated with contrast -loglik and shape = dimension."""
    if not (isfinite(constant) and isfinite(c_min)):
        raise InputError(f"constant is {constant} and c_min is {c_min}; both must be finite.")
    return Verdict(float(constant), float(c_min), float(ratio * c_min))
