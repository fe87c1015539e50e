import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mbic_core import InputError
from mbic_core.files.tables import read_table
from mbic_core.study.assemble import Plan, assemble

NAN = np.nan
SIX = [*"abcdef"]


def column(name, cells, ids=SIX):
    return f"IID {name}|" + "|".join(map(" ".join, zip(ids, cells.split(), strict=True)))


@pytest.fixture
def pheno(text):
    return text(column("y", "1 2 3 4 5 6"), "pheno.txt")


@pytest.mark.parametrize(
    "content",
    [
        "#FID IID y|G b 7|F a 5",
        "y,sample|7,b|5,a",
        "Line y|b 7|a 5",
        "family individual y|G b 7|F a 5",
        "pedigree plant y|G b 7|F a 5",
        ",Line,y|1,b,7|2,a,5",
        "G b 7|F a 5",
        "b 7|a 5",
    ],
)
def test_the_id_columns_are_found(cohort, text, content):
    (trait,) = assemble(cohort(["F a", "G b"]), Plan(pheno=text(content))).traits.values()
    assert_array_equal(trait.values, [5, 7])


def test_pitfall_01_a_file_without_ids_needs_the_flag(cohort, text):
    genotypes, pheno = cohort([*"abc"]), text("y z|5.5 1|7 2|6 4")
    with pytest.raises(InputError, match="No ID in"):
        assemble(genotypes, Plan(pheno=pheno))
    study = assemble(genotypes, Plan(pheno=pheno, no_ids=True))
    assert_array_equal(study.traits["y"].values, [5.5, 7, 6])
    with pytest.raises(InputError, match="one for each of the 3 samples"):
        assemble(genotypes, Plan(pheno=text("y|5|7"), no_ids=True))


def test_pitfall_02_ids_are_text(cohort, text):
    genotypes = cohort(["007", "7", "NA", "10E1", "100"])
    study = assemble(genotypes, Plan(pheno=text("IID y|100 5|10E1 4|NA 3|7 2|007 1")))
    assert_array_equal(study.traits["y"].values, [1, 2, 3, 4, 5])


def test_pitfall_04_minus_nine_in_a_fam_is_missing_and_counted(cohort):
    study = assemble(cohort([*"abc"], pheno=["-8.5", "-9", "3"]), Plan())
    assert_array_equal(study.traits["PHENO1"].values, [-8.5, NAN, 3])
    assert study.account.files[0].minus_nine_as_missing == {"PHENO1": 1}


def test_pitfall_06_text_and_declared_covariates_are_factors(cohort, text, pheno):
    covar = text("IID site batch|a n 1|b s 2|c w 3|d n 1|e s 2|f w 3")
    study = assemble(cohort(SIX), Plan(pheno=pheno, covar=covar))
    assert study.covariate_names == ["site=s", "site=w", "batch"]
    study = assemble(cohort(SIX), Plan(pheno=pheno, covar=covar, categorical=["Batch"]))
    assert study.covariate_names == ["site=s", "site=w", "batch=2", "batch=3"]
    assert_array_equal(study.covariates.T, [[0, 1, 0] * 2, [0, 0, 1] * 2] * 2)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("31 31 4O 31 52 52", r"table.txt, line 4, column 'x': '4O' is not a number"),
        ("u v w x y z", "6 different values"),
    ],
)
def test_pitfall_06_a_typo_or_a_label_makes_no_factor(cohort, text, pheno, cells, cause):
    with pytest.raises(InputError, match=cause):
        assemble(cohort(SIX), Plan(pheno=pheno, covar=text(column("x", cells))))


def test_each_sample_is_counted_under_its_first_reason(cohort, text):
    ids = [*"abcdefgh"]
    plan = Plan(
        keep=[text("b b|c c|d d", "keep1"), text("e|f|g|h|h|z", "keep2")],
        remove=[text("#IID|a|b", "remove")],
        pheno=text(column("y", "1 1 1 NA 5 6 7", [*"adefghz"]), "pheno"),
        covar=text(column("x", "1 -9 1 2 3", [*"cefgh"]), "covar"),
    )
    study = assemble(cohort(ids), plan)
    reasons = ["not in --keep", "in --remove", "not in pheno", "not in covar", "missing x"]
    assert study.account.samples.excluded == dict.fromkeys(reasons, 1)
    assert_array_equal(study.traits["y"].values, [NAN] * 6 + [5, 6])
    assert study.traits["y"].n_missing == 1
    counts = [(file.rows, file.matched) for file in study.account.files]
    assert counts == [(3, 3), (6, 4), (2, 2), (7, 6), (5, 5)]


def test_one_file_may_hold_traits_and_covariates(cohort, text):
    both = text("IID y x|a 1 3|b 5 4")
    for names in ({"covar_name": ["x"]}, {"covar": both, "pheno_name": ["y"]}):
        study = assemble(cohort([*"ab"]), Plan(pheno=both, **names))
        assert (list(study.traits), study.covariate_names) == (["y"], ["x"])
    with pytest.raises(InputError, match="Tell them apart"):
        assemble(cohort([*"ab"]), Plan(pheno=both, covar=both))


def test_text_is_passed_over_unless_it_is_named_or_a_misspelt_status(cohort, text):
    pheno = text("IID y note sick|a 1 late case|b 5 ok control|c 7 ok contorl")
    study = assemble(cohort([*"abc"]), Plan(pheno=pheno))
    assert (list(study.traits), study.account.text_columns) == (["y", "sick"], ["note"])
    assert "line 4, column 'sick': 'contorl'" in str(study.traits["sick"])
    study = assemble(cohort([*"abc"]), Plan(pheno=pheno, pheno_name=["y", "note"]))
    assert "is text" in str(study.traits["note"])


def test_variant_filters_and_conditioning(cohort, text, pheno):
    doses = np.tile([[0], [1], [2], [NAN], [2], [0]], 6)
    genotypes = cohort(SIX, doses, chromosome=["1", "chr2", "3", "3", "X", "X"], sid=[*"uvwxyz"])
    plan = Plan(
        pheno=pheno,
        chr=["2-22", "chrx"],
        extract=[text("u v|w x|y gone", "extract")],
        exclude=[text("SNP P|w 0.1", "exclude")],
        condition_list=text("x", "condition"),
        remove=[text("a", "remove")],
    )
    study = assemble(genotypes, plan)
    assert list(np.flatnonzero(study.X.included)) == [1, 4]
    assert list(study.account.candidates.excluded.values()) == [1, 1, 1, 1]
    assert_array_equal(study.covariates.T, [[0, 1, 2, 1.25, 2, 0]])
    with pytest.raises(InputError, match="chromosome '23'; the genotypes have 1, chr2, 3, X"):
        assemble(genotypes, Plan(pheno=pheno, chr=["23"]))
    with pytest.raises(InputError, match="None of the 6 variants is left: 6 not in --extract"):
        assemble(genotypes, Plan(pheno=pheno, extract=[text("gone")]))


def test_a_table_offers_its_other_columns(text):
    rows = ["0,7,al,1,4,u,2", "1,8,bo,2,NA,v,3", "2,9,cy,3,6,u,5", "3,6,di,5,7,v,7"]
    table = read_table(text("|".join([",id,name,y,x,kind,age", *rows])))
    study = assemble(table, Plan(pheno_name=["y"], covar_name=["age"]))
    assert study.column_names == ["x", "kind=v"]
    assert_array_equal(study.X.T, [[4, NAN, 6, 7], [0, 1, 0, 1]])
    assert_array_equal(study.covariates.T, [[2, 3, 5, 7]])


def test_a_table_joins_a_response_from_another_file(text):
    table = read_table(text("strain,g1,g2|a,1,2|b,3,4|c,5,7"))
    study = assemble(table, Plan(pheno=text("strain,y|c,9|a,8", "y.csv")))
    assert study.column_names == ["g1", "g2"]
    assert_array_equal(study.traits["y"].values, [8, NAN, 9])
