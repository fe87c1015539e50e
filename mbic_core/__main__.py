"""The process around a command, which starts and ends in ways that a library must not."""

import gc
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

from mbic_core.cli import ExitCode, main


def run() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads start when they are needed
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    if sys.argv[1:2] in (["select"], ["scan"], ["demo"]):
        _load_blas()
    try:
        status = main()
    except SystemExit:  # SIGTERM
        status = ExitCode.TERMINATED
    if status in (ExitCode.INTERRUPTED, ExitCode.TERMINATED):
        os._exit(status)  # the outputs are cleaned up, but a thread may be deep in LAPACK
    gc.freeze()
    return status


def _load_blas() -> None:
    """SciPy's Cython BLAS without the rest of scipy.linalg, which takes a tenth of a second."""
    import scipy

    folders = [os.path.join(folder, "linalg") for folder in scipy.__path__]
    for name in ("scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"):
        spec: Any = PathFinder.find_spec(name, folders)
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "__main__":
    sys.exit(run())
