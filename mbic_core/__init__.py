"""Find the few variables that matter among up to millions, under mBIC, mBIC2 and EBIC."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# In a checkout this folder shadows the installed package, which holds the compiled modules.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from mbic_core.errors import InputError as InputError
    from mbic_core.files.genotypes import Genotypes as Genotypes
    from mbic_core.files.genotypes import open_genotypes as open_genotypes

# Each public name loads on first use: SciPy and Arrow cost more to import than a small search.
_HOMES = {
    "InputError": "errors",
    "Genotypes": "files.genotypes",
    "open_genotypes": "files.genotypes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
