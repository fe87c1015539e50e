import csv
import json

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import mbic_core as mc

SIZES = np.arange(1.0, 41)
TABLES = [
    "changepoint",
    "datacapushe",
    "datapartialcapushe",
    "edge_duplicates",
    "edge_flat_tail",
    "edge_tied_jumps",
    "nested_regression",
]


def nested(seed, size=40, true=6):
    """-loglik of nested Gaussian models: a useless parameter gains chi-squared / 2."""
    gains = np.random.default_rng(seed).chisquare(1, size) / 2
    gains[:true] += 40
    return 1000 - gains.cumsum()


def read(folder, name):
    with (folder / "slope_tables" / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    columns = [[float(row[key]) for row in rows] for key in ("contrast", "pen_shape", "complexity")]
    expected = json.loads((folder / "slope_tables" / f"{name}.json").read_text())
    return [row["model"] for row in rows], columns, expected


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("run", ["djump", "djump_scoef_1.5", "djump_threshold"])
def test_jump_matches_capushe(real_data, name, run):
    models, columns, expected = read(real_data, name)
    expected, args = expected[run], expected[run]["args"] or {}
    found = mc.diagnose_slope(
        *columns, "jump", ratio=args.get("scoef", 2), threshold=args.get("Ctresh")
    )
    np.testing.assert_allclose(found.jump.breakpoints, expected["breakpoints"], rtol=1e-9)
    if name == "edge_flat_tail":  # capushe misses the jump at 0 and returns m2
        expected = {"model": "m5", "kappa_min": 0}
    assert models[found.index] == expected["model"]
    assert found.c_min == pytest.approx(expected["kappa_min"], rel=1e-9)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("run", ["ddse", "ddse_ols", "ddse_pct_0.3", "ddse_point_3"])
def test_slope_matches_capushe(real_data, name, run):
    models, columns, expected = read(real_data, name)
    expected, args = expected[run], expected[run]["args"] or {}
    plateau = args["point"] / len(expected["slopes"]) if "point" in args else args.get("pct", 0.15)
    found = mc.diagnose_slope(*columns, "slope", plateau=plateau, robust="psi.rlm" not in args)
    assert models[found.index] == expected["model"]
    assert found.c_min == pytest.approx(expected["kappa"], rel=1e-9)
    np.testing.assert_allclose(found.slope.slopes, expected["slopes"], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", sorted(set(TABLES) - {"edge_tied_jumps"}))
def test_default_accepts_the_tables_on_which_the_methods_agree(real_data, name):
    models, columns, expected = read(real_data, name)
    assert models[mc.slope_heuristic(*columns).index] == expected["ddse"]["model"]


@pytest.mark.parametrize("method", ["both", "jump", "slope"])
def test_exact_line_gives_its_slope(method):
    contrast = 50 * np.maximum(6 - SIZES, 0) - 0.75 * SIZES
    found = mc.slope_heuristic(contrast, SIZES, method=method)
    assert (found.index, found.c_min, found.c_opt) == pytest.approx((5, 0.75, 1.5))


@pytest.mark.parametrize("method", ["both", "jump", "slope"])
def test_flat_tail_gives_its_first_model(method):
    found = mc.slope_heuristic([90, 70, 60, *[7.1] * 10], SIZES[:13], method=method)
    assert (found.index, found.c_min) == (3, 0)


@given(st.integers(0, 10_000))
def test_hull_is_what_direct_minimisation_selects(seed):
    contrast = nested(seed) + np.random.default_rng(seed).normal(size=40)
    jump = mc.diagnose_slope(contrast, SIZES).jump
    between = jump.breakpoints + np.diff(jump.breakpoints, append=1e4) / 2
    direct = [SIZES[np.argmin(contrast + constant * SIZES)] for constant in between]
    assert list(jump.complexities) == direct


@pytest.mark.parametrize("size", [40, 400])
def test_tail_slopes_match_one_fit_at_a_time(size):
    contrast, shape = nested(1, size), np.arange(size) ** 1.1
    robust = mc.diagnose_slope(contrast, shape).slope.slopes
    plain = mc.diagnose_slope(contrast, shape, robust=False).slope.slopes
    for start in (0, 9, size // 2):
        x, y = shape[start:], -contrast[start:]
        outside = sm.RLM(y, sm.add_constant(x), sm.robust.norms.TukeyBiweight()).fit()
        assert robust[start] == pytest.approx(outside.params[1], rel=2e-3)
        assert plain[start] == pytest.approx(np.polyfit(x, y, 1)[0])


@given(st.integers(0, 10_000), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from(["jump", "slope"]))
def test_order_units_and_dominated_rows_change_nothing(seed, unit, method):
    contrast = nested(seed)
    base = mc.diagnose_slope(contrast, SIZES, method=method)
    order = np.random.default_rng(seed).permutation(80)
    contrasts, sizes = np.r_[contrast, contrast + 1][order], np.tile(SIZES, 2)[order]
    found = mc.diagnose_slope(unit * (contrasts + 500), sizes / 8, sizes, method)
    assert order[found.index] == base.index
    assert found.c_min == pytest.approx(8 * unit * base.c_min, rel=1e-6)


@pytest.mark.parametrize("size", [10, 14, 25, 40])
@pytest.mark.parametrize("curve", [np.reciprocal, np.log, np.sqrt, np.square, np.exp])
def test_curved_contrast_is_never_answered_with_confidence(curve, size):
    contrast = curve(SIZES[:size] / 5)
    contrast *= np.sign(contrast[0] - contrast[-1])
    with pytest.raises(mc.InputError, match="inconclusive"):
        mc.slope_heuristic(contrast, SIZES[:size])
    with pytest.warns(UserWarning, match="no linear tail"):
        mc.slope_heuristic(contrast, SIZES[:size], method="slope")


def test_disagreement_names_both_rows():
    contrast = -np.cumsum([0, *[50] * 3, *[5] * 22, *[1] * 14])
    with pytest.raises(mc.InputError, match=r"jump chooses row 4 .* slope row 26"):
        mc.slope_heuristic(contrast, SIZES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"contrast": nested(0)[:9], "shape": SIZES[:9]}, "9 models .* at least 10"),
        ({"contrast": [], "shape": []}, "0 models"),
        ({"shape": SIZES // 10}, "5 models with distinct"),
        ({"contrast": -np.arange(6000), "shape": np.arange(6000)}, "limit is 5,000"),
        ({"contrast": np.where(SIZES == 7, np.nan, 1)}, "Row 7: contrast is missing"),
        ({"shape": np.where(SIZES == 3, np.inf, SIZES)}, "Row 3: shape is inf"),
        ({"shape": SIZES[1:]}, "contrast has 40, shape has 39"),
        ({"shape": ["a"] * 40}, "numbers only"),
        ({"shape": SIZES[:, None]}, "one number for each row"),
        ({"complexity": SIZES - 2}, "Row 1: complexity is -1"),
        ({"complexity": SIZES[::-1]}, "Row 2 has a larger penalty shape than row 1"),
        ({"contrast": -nested(0)}, "negate"),
        ({"method": "ddse"}, "both, jump, slope"),
        ({"ratio": 0.5}, "at least 1"),
        ({"plateau": 15}, "share"),
        ({"threshold": 41}, "not above the largest"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(mc.InputError, match=message):
        mc.slope_heuristic(**{"contrast": nested(0), "shape": SIZES, **change})
