import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from transfer import doses_and_trait, write

import mbic_core as mc

DOSES, Y = doses_and_trait()
VERSION_1 = Path(__file__).with_name("version-1.model.json")
SITES = pd.DataFrame({"IID": [f"s{i}" for i in range(300)], "site": list("abc") * 100})


def assert_identical(loaded, original):
    if dataclasses.is_dataclass(original):
        assert type(loaded) is type(original)
        for field in dataclasses.fields(original):
            assert_identical(getattr(loaded, field.name), getattr(original, field.name))
    elif isinstance(original, np.ndarray):
        assert_array_equal(loaded, original, strict=True)
    elif isinstance(original, list):
        for pair in zip(loaded, original, strict=True):
            assert_identical(*pair)
    else:
        assert loaded == original


FITS = {
    "genotypes": lambda genotypes: mc.select(genotypes, Y, covariates=SITES),
    "matrix": lambda _: mc.select(DOSES, Y, "bic", strategy="backward"),
    "binomial": lambda genotypes: mc.select(
        genotypes, Y > 0.5, family="binomial", structure="mixed"
    ),
    "resampled": lambda genotypes: mc.select(
        genotypes, Y, "bic", resampling=mc.Resampling(subsamples=3, permutations=3)
    ),
    "empty": lambda genotypes: mc.select(genotypes, Y[::-1]),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_fit_comes_back_whole(tmp_path, kind):
    fit = FITS[kind](write(tmp_path / "g.bed", DOSES))
    fit.save(tmp_path / "fit.json")
    json.loads((tmp_path / "fit.json").read_text(), parse_constant=pytest.fail)
    loaded = mc.Fit.load(tmp_path / "fit.json")
    assert_identical(loaded, fit)
    assert loaded.summary() == fit.summary()


def test_a_stored_file_of_version_1_loads_and_predicts(tmp_path):
    genotypes = write(tmp_path / "g.bed", DOSES, swap=[3])
    fit = mc.Fit.load(VERSION_1)
    assert fit.names == ["v3", "v7", "v12"]
    expected = mc.select(genotypes, Y, covariates=SITES).predict(genotypes, SITES)
    assert_allclose(fit.predict(genotypes, SITES), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2, but this mbic-core reads version 1. Upgrade"),
        ({"format": None}, "not a saved fit"),
        ({"coef": [1.0]}, "differ in length"),
        ({"coef": [1, None, 2]}, "coef holds None"),
        ({"selected": [3, 7, -1]}, "does not describe"),
        ({"structure": {}}, "missing 2 required"),
    ],
)
def test_other_files_are_refused(tmp_path, change, cause):
    (tmp_path / "fit.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(mc.InputError, match=cause):
        mc.Fit.load(tmp_path / "fit.json")


def test_a_file_cut_short_is_refused(tmp_path):
    (tmp_path / "fit.json").write_bytes(VERSION_1.read_bytes()[:200])
    with pytest.raises(mc.InputError, match="is not JSON"):
        mc.Fit.load(tmp_path / "fit.json")
