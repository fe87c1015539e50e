import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mbic_core.writers.record import write_json


def test_the_record_is_strict_versioned_json():
    @dataclass
    class Step:
        index: np.int64
        values: np.ndarray

    file = io.BytesIO()
    steps = (Step(np.int64(3), np.array([0.5, np.nan, -np.inf])),)
    write_json(file, {"steps": steps, "path": Path("é.bed")})
    assert json.loads(file.getvalue()) == {
        "format_version": 1,
        "steps": [{"index": 3, "values": [0.5, None, None]}],
        "path": "é.bed",
    }
