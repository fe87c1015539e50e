import numpy as np
import pytest

from mbic_core import InputError, tumor
from mbic_core.files.tables import read_table

NOISE = (0.005, 0.02)
ASCAT_PURITY = {0.3: 0.27, 0.34: 0.31, 0.5: 0.41, 0.79: 0.78, 1.0: 0.98}


def fit(sample, **options):
    return tumor.fit(sample.baf, sample.lrr, sample.n_snps, **options)


def dilution(real_data, nominal, *columns):
    table = read_table(real_data / "tumor_GSE11976" / "segments.csv")
    return table.matrix(columns)[table.numbers("cellularity") == nominal].T


@pytest.mark.parametrize("m", range(3, 8))
def test_well_specified_sample_is_recovered(m):
    sample = tumor.simulate(m, seed=m)
    found = fit(sample)
    assert found.selection.choices == dict.fromkeys(tumor.SELECTORS, m)
    assert found.normal_fraction == pytest.approx(sample.normal_fraction, abs=0.002)
    assert np.mean((found.minor == sample.minor) & (found.major == sample.major)) >= 0.99
    assert found.ploidy == pytest.approx(
        np.average(sample.minor + sample.major, weights=sample.n_snps), abs=0.01
    )
    assert np.sqrt(found.chosen.parameters[3:5]) == pytest.approx([0.04, 0.2], rel=0.15)
    assert np.diff([candidate.loglik for candidate in found.path]).min() >= 0
    assert found.cautions == ()


@pytest.mark.parametrize(("m", "n_segments"), [(3, 200), (5, 200), (7, 200), (5, 2000)])
def test_subclonal_segments_fall_off_the_grid(m, n_segments):
    sample = tumor.simulate(m, 0, n_segments=n_segments, subclonal=0.3, segment_sd=NOISE)
    found = fit(sample)
    assert found.max_copy_number == m
    assert found.normal_fraction == pytest.approx(sample.normal_fraction, abs=0.01)
    assert sample.subclonal[found.outlier].mean() > 0.9
    assert np.isnan(found.minor[found.outlier]).all()
    clonal = found.fractional_counts[~sample.subclonal]
    assert np.median(abs(clonal - np.c_[sample.minor, sample.major][~sample.subclonal])) < 0.1


@pytest.mark.parametrize("p", [0.001, 0.8])
def test_extreme_purity(p):
    found = fit(tumor.simulate(5, 1, normal_fraction=p))
    assert (found.max_copy_number, found.normal_fraction) == pytest.approx((5, p), abs=0.002)


def test_mirroring_order_and_lrr_level_change_nothing():
    sample, rng = tumor.simulate(4, 2), np.random.default_rng(0)
    order, baf = rng.permutation(200), np.where(rng.random(200) < 0.5, sample.baf, 1 - sample.baf)
    base, found = fit(sample), tumor.fit(baf[order], sample.lrr[order] + 1, sample.n_snps[order])
    assert found.normal_fraction == pytest.approx(base.normal_fraction, abs=1e-5)
    np.testing.assert_array_equal(found.major, base.major[order])


def test_keribins_model_takes_both_observations_and_the_default_refuses_them():
    sample = tumor.simulate(5, 0, homozygous=True)
    found = fit(sample, model="keribin", selector="slope")
    assert (found.max_copy_number, found.chosen.dimension) == (5, 22)
    assert found.normal_fraction == pytest.approx(sample.normal_fraction, abs=0.002)
    assert list(found.chosen.grid.homozygous[found.states]) == [False] * 200 + [True] * 200
    for rows in slice(400), slice(320):
        with pytest.raises(InputError, match=r"homozygous SNPs .* row 201"):
            tumor.fit(sample.baf[rows], sample.lrr[rows], sample.n_snps[rows])


def test_doubled_genome_is_reported_as_an_alias():
    found = fit(tumor.simulate(4, 0, normal_fraction=0.25))
    assert [alias.max_copy_number for alias in found.aliases] == [8, 12]
    assert found.aliases[0].normal_fraction == pytest.approx(0.4, abs=0.002)
    assert found.aliases[0].ploidy == pytest.approx(2 * found.ploidy)


def test_tumour_without_lost_alleles_is_not_read_as_mostly_deleted():
    sample = tumor.simulate(4, 0, states=[(1, 1), (1, 1), (1, 2), (2, 2), (1, 3)])
    found = fit(sample)
    assert found.normal_fraction == pytest.approx(sample.normal_fraction, abs=0.01)
    assert (found.aliases[0].max_copy_number, found.aliases[0].shift) == (2, -1)


@pytest.mark.parametrize("states", [[(1, 1)], [(1, 1), (2, 2)], [(1, 2)]])
def test_sample_without_contrast_in_baf_has_no_purity(states):
    found = fit(tumor.simulate(4, 0, states=states, segment_sd=NOISE))
    assert np.isnan([found.normal_fraction, found.ploidy, *found.minor]).all()
    assert "not identified" in found.cautions[0]


def test_identical_rows_have_no_purity():
    assert tumor.fit([0.5] * 10, [0] * 10, 100).unidentified


def test_too_small_a_grid_is_pointed_out():
    assert "largest grid" in fit(tumor.simulate(5, 0), max_copy_number=4).cautions[0]


@pytest.mark.parametrize("baf", ["baf_het_unfolded", "baf_het_mirrored"])
@pytest.mark.parametrize("nominal", ASCAT_PURITY)
def test_dilution_series_agrees_with_ascat(real_data, nominal, baf):
    found = tumor.fit(*dilution(real_data, nominal, baf, "lrr_het", "n_het"))
    assert found.purity == pytest.approx(ASCAT_PURITY[nominal], abs=0.03)
    assert found.max_copy_number == 4


@pytest.mark.parametrize("baf", ["baf_het_unfolded", "baf_het_mirrored"])
def test_normal_array_has_no_purity(real_data, baf):
    assert tumor.fit(*dilution(real_data, 0, baf, "lrr_het", "n_het")).unidentified


def test_real_homozygous_means_are_not_read_as_a_pure_tumour(real_data):
    het = dilution(real_data, 0.3, "baf_het_mirrored", "lrr_het", "n_het")
    hom = dilution(real_data, 0.3, "baf_hom", "lrr_hom", "n_hom")
    with pytest.raises(InputError, match="homozygous SNPs"):
        tumor.fit(*np.hstack([het, hom]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baf": [0.5] * 11 + [55]}, "Row 12: baf is 55; .* not a percentage"),
        ({"baf": [-0.3] + [0.5] * 11}, "Row 1: baf is -0.3"),
        ({"lrr": [0, np.nan] * 6}, "Row 2: lrr is missing .* 6 such rows"),
        ({"lrr": [500] * 12}, "log2 ratio"),
        ({"n_snps": [9, 9, 0] * 4}, "Row 3: n_snps is 0"),
        ({"lrr": [0] * 11}, "baf has 12, lrr has 11"),
        ({"baf": [0.5] * 3, "lrr": [0] * 3}, "3 segments"),
        ({"baf": [0.5] * 30_000, "lrr": [0] * 30_000}, "segment them first"),
        ({"model": "ascat"}, "robust, keribin"),
        ({"selector": "aic"}, "staged, bic"),
        ({"selector": "slope", "max_copy_number": 8}, "from 11 to 30"),
        ({"max_copy_number": 4.5}, "whole number"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        tumor.fit(**{"baf": [0.5] * 12, "lrr": [0] * 12, "n_snps": 100, **change})
