import numpy as np
import pytest
from bed_reader import to_bed

from mbic_core.files.genotypes import open_genotypes


@pytest.fixture
def cohort(tmp_path):
    """Genotypes with the given sample IDs; each is "FID IID", or an IID that is its own FID."""

    def cohort(ids, doses=None, **properties):
        fid, iid = zip(*((id_.split() * 2)[:2] for id_ in ids), strict=True)
        doses = np.resize([0, 1, 2, 1, 0], (len(ids), 3)) if doses is None else doses
        properties = {"fid": fid, "iid": iid, **properties}
        to_bed(tmp_path / "cohort.bed", np.array(doses, float), properties=properties)
        return open_genotypes(tmp_path / "cohort.bed")

    return cohort


@pytest.fixture
def text(tmp_path):
    """A file whose lines are separated by | in the argument."""

    def text(content, name="table.txt"):
        (tmp_path / name).write_text(content.replace("|", "\n") + "\n")
        return tmp_path / name

    return text
