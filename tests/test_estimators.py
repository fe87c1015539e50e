import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from mbic_core.estimators import MBICClassifier, MBICRegressor

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(400, 30))).add_prefix("gene")
Y = 1 + FRAME.gene4 - FRAME.gene9 + RANDOM.normal(size=400)
SIGNALS = ["gene4", "gene9"]

# Many of scikit-learn's checks fit pure noise, where the right model is empty.
pytestmark = pytest.mark.filterwarnings("ignore:No features were selected")


@parametrize_with_checks([MBICRegressor(), MBICClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [MBICRegressor, MBICClassifier])
def test_scikit_learns_check_of_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_the_regressor_selects_for_a_pipeline_and_keeps_names():
    model = MBICRegressor().fit(FRAME, Y)
    assert model.result_.names == model.get_feature_names_out().tolist() == SIGNALS
    pipeline = make_pipeline(MBICRegressor(), LinearRegression()).set_output(transform="pandas")
    assert pipeline.fit(FRAME, Y)[-1].feature_names_in_.tolist() == SIGNALS
    assert_allclose(model.predict(FRAME), pipeline.predict(FRAME))
    assert_allclose(FRAME @ model.coef_ + model.intercept_, pipeline.predict(FRAME))


def test_the_classifier_is_logistic_regression_on_its_selection():
    labels = np.where(Y > 1, "ill", "healthy")
    model = MBICClassifier().fit(FRAME, labels)
    assert model.get_feature_names_out().tolist() == SIGNALS
    reference = sm.Logit(labels == "ill", sm.add_constant(FRAME[SIGNALS])).fit(disp=0).predict()
    assert_allclose(model.predict_proba(FRAME)[:, 1], reference, atol=1e-6)
    assert (model.predict(FRAME) == np.where(reference > 0.5, "ill", "healthy")).all()
