import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("long", deadline=None, max_examples=2000, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("MBIC_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("set MBIC_TEST_DATA to run the tests on public data")
    return folder


@pytest.fixture
def small_blocks(monkeypatch):
    """Make small problems take the route of large ones: many blocks, passes and batches."""
    monkeypatch.setattr("mbic_core.sources.dense.BLOCK_VALUES", 400)
    monkeypatch.setattr("mbic_core.sources.dense.MIN_BLOCK_COLUMNS", 13)
    monkeypatch.setattr("mbic_core.sources.sparse.BLOCK_VALUES", 500)
    monkeypatch.setattr("mbic_core.sources.packed.MAX_BLOCK_VARIANTS", 37)
    monkeypatch.setattr("mbic_core.sources.packed.MIN_COMPACT_SAMPLES", 0)
    monkeypatch.setattr("mbic_core.search.explorer.FIRST_COLUMNS", 3)
    monkeypatch.setattr("mbic_core.search.explorer.BATCH_COLUMNS", 5)


@pytest.fixture
def reduced(monkeypatch):
    """Make small problems take the route of tall ones."""
    monkeypatch.setattr("mbic_core.search.reduction.MIN_ROWS_PER_COLUMN", 1)
    monkeypatch.setattr("mbic_core.search.reduction.MIN_VALUES", 0)


@pytest.fixture(params=[None, "small_blocks", "reduced"])
def any_blocks(request):
    if request.param:
        request.getfixturevalue(request.param)
