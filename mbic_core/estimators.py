"""scikit-learn estimators, which are also feature selectors. They need the extra `sklearn`."""

from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "The estimators need scikit-learn 1.6 or later: pip install 'mbic-core[sklearn]'"
    ) from error

from mbic_core.arrays import Floats, Mask
from mbic_core.criteria import Criterion
from mbic_core.errors import InputError
from mbic_core.selection import select

_ACCEPTED = {"accept_sparse": ("csc", "csr"), "ensure_all_finite": "allow-nan"}
_MIN_SAMPLES = 3


class _MBICModel(SelectorMixin, BaseEstimator):
    def __init__(
        self,
        criterion: str | Criterion = "mbic2",
        *,
        strategy: str = "thorough",
        max_size: int | None = None,
        n_candidates: int | None = None,
        fit_intercept: bool = True,
        threads: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.strategy = strategy
        self.max_size = max_size
        self.n_candidates = n_candidates
        self.fit_intercept = fit_intercept
        self.threads = threads

    def _select(self, X: Any, y: Any, family: str) -> Floats:
        """Set `result_`, and return a coefficient for every feature."""
        fit = select(
            X,
            y,
            self.criterion,
            family=family,
            strategy=self.strategy,
            max_size=self.max_size,
            n_candidates=self.n_candidates,
            intercept=self.fit_intercept,
            threads=self.threads,
        )
        if hasattr(self, "feature_names_in_"):
            fit = fit.with_names(self.feature_names_in_)
        self.result_ = fit
        coef = np.zeros(X.shape[1])
        coef[fit.selected] = fit.coef
        return coef

    def _linear_predictor(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        return self.result_.intercept + self.result_.score(X)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.result_.selected)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class MBICRegressor(RegressorMixin, _MBICModel):
    """Least squares on the features that minimise a criterion. The parameters are `select`'s.

    Attributes:
        coef_: One for each feature, 0 where it was not selected.
        intercept_: A float.
        result_: The `Fit`, with its standard errors, steps and summary.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=_MIN_SAMPLES, **_ACCEPTED
        )
        self.coef_ = self._select(X, y, "gaussian")
        self.intercept_ = self.result_.intercept
        return self

    def predict(self, X: Any) -> Floats:
        return self._linear_predictor(X)


class MBICClassifier(ClassifierMixin, _MBICModel):
    """Logistic regression of two classes on the features that minimise a criterion.

    Attributes:
        classes_: The two labels in order. The model is of the log odds of the second.
        coef_, intercept_: Of shapes (1, n_features) and (1,), as in `LogisticRegression`.
        result_: The `Fit`.
    """

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=_MIN_SAMPLES, **_ACCEPTED)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(classes)} class(es); "
                "for more than two, wrap the estimator in OneVsRestClassifier."
            )
        self.classes_ = classes
        self.coef_ = self._select(X, codes, "binomial")[None]
        self.intercept_ = np.array([self.result_.intercept])
        return self

    def decision_function(self, X: Any) -> Floats:
        return self._linear_predictor(X)

    def predict_log_proba(self, X: Any) -> Floats:
        return -np.logaddexp(0, np.outer(self.decision_function(X), [1, -1]))

    def predict_proba(self, X: Any) -> Floats:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
