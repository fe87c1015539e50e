import resource

import pytest

from mbic_core import InputError
from mbic_core.writers.atomic import Outputs


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_both(folder, first, second, then=lambda: None):
    with Outputs(folder / "run.1") as outputs:
        outputs.open(".tsv").write(first)
        outputs.open(".json").write(second)
        then()


def test_files_take_their_names_only_at_the_end(tmp_path):
    during = []
    write_both(tmp_path, b"a", b"b", then=lambda: during.extend(tmp_path.glob("run*")))
    assert during == []
    assert contents(tmp_path) == {"run.1.tsv": b"a", "run.1.json": b"b"}


def test_an_interrupted_run_leaves_the_earlier_results(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    write_both(tmp_path, b"a", b"b")
    with pytest.raises(KeyboardInterrupt):
        write_both(tmp_path, b"new", b"new", then=interrupt)
    assert contents(tmp_path) == {"run.1.tsv": b"a", "run.1.json": b"b"}


def test_running_out_of_room_in_the_last_file_replaces_none(tmp_path):
    write_both(tmp_path, b"a", b"b")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_both(tmp_path, b"fits", b"x" * 200)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"run.1.tsv": b"a", "run.1.json": b"b"}


@pytest.mark.parametrize(
    ("prefix", "cause"), [("absent/x", "does not exist"), ("", "no file name")]
)
def test_a_wrong_prefix_is_refused_at_once(tmp_path, prefix, cause):
    with pytest.raises(InputError, match=cause):
        Outputs(f"{tmp_path}/{prefix}")
