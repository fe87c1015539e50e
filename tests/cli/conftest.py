import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from mbic_core.cli import main

FILES_OF_COMMAND = {
    "select": ("out.selected.tsv", "out.json"),
    "scan": ("out.scan.tsv", "out.scan.json"),
}


@pytest.fixture
def mbic(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and collect its status, messages and result files."""
    monkeypatch.chdir(tmp_path)

    def mbic(line, *words, status=0):
        command = line.split()[0]
        assert main([*line.split(), *map(str, words), "--out", "out"]) == status
        printed = capsys.readouterr()
        run = SimpleNamespace(out=printed.out, err=printed.err)
        if status in (0, 3) and "--dry-run" not in line:
            table, record = FILES_OF_COMMAND[command]
            text = dict.fromkeys(("CHROM", "#CHROM", "ID", "A1", "A2"), str)
            run.table = pd.read_csv(table, sep="\t", dtype=text)
            run.record = json.loads(Path(record).read_text())
        return run

    return mbic


@pytest.fixture
def study(tmp_path):
    """Doses and a trait that v3 and v7 explain. `save` writes g.bed, pheno.tsv and covar.tsv."""
    random = np.random.default_rng(0)
    doses = random.binomial(2, 0.4, (200, 30)).astype(float)
    ids = pd.Index([f"s{i}" for i in range(200)], name="IID")
    covar = pd.DataFrame({"age": random.normal(50, 10, 200)}, index=ids)
    y = doses[:, 3] - 0.8 * doses[:, 7] + 0.02 * covar.age + random.normal(0, 0.5, 200)
    study = SimpleNamespace(doses=doses, pheno=pd.DataFrame({"y": y}), covar=covar, random=random)

    def save(**properties):
        variants = {
            "chromosome": ["1"] * 30,
            "sid": [f"v{j}" for j in range(30)],
            "bp_position": range(1, 31),
            "allele_1": ["G"] * 30,
            "allele_2": ["A"] * 30,
        }
        to_bed(tmp_path / "g.bed", doses, {"fid": ids, "iid": ids, **variants, **properties})
        study.pheno.to_csv(tmp_path / "pheno.tsv", sep="\t", na_rep="NA")
        study.covar.to_csv(tmp_path / "covar.tsv", sep="\t", na_rep="NA")

    study.save = save
    save()
    return study
