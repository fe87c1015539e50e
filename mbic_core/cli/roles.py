"""The columns of a small table, found by their usual names or by an option."""

import argparse
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mbic_core.columns import RowError
from mbic_core.errors import InputError
from mbic_core.files.tables import Table

# For each role, the names that its column usually has.
Roles = Mapping[str, tuple[str, ...]]


def add_column_options(parser: argparse.ArgumentParser, roles: Roles) -> None:
    group = parser.add_argument_group("columns")
    for role, names in roles.items():
        group.add_argument(_option(role), metavar="NAME", help=f"default: {' or '.join(names)}")


def find_columns(table: Table, arguments: argparse.Namespace, roles: Roles) -> dict[str, int]:
    """The position of each role's column, for the roles that have one."""
    columns = {}
    for role, names in roles.items():
        given = getattr(arguments, role)
        position = table.find(*names) if given is None else table.index(given)
        if position is not None:
            columns[role] = position
    return columns


def require_roles(table: Table, columns: Mapping[str, int], *roles: str) -> None:
    for role in roles:
        if role not in columns:
            if not table.has_header:
                raise InputError(f"{table.path} has no header. Add one that names {role!r}.")
            raise InputError(
                f"{table.path} has no column {role!r}; it has {', '.join(table.names[:12])}. "
                f"Name the right one with {_option(role)}."
            )


@contextmanager
def located(table: Table, columns: Mapping[str, int]) -> Iterator[None]:
    """Restate an error about a row with its file, line and column."""
    try:
        yield
    except RowError as error:
        place = table.where(error.row, columns.get(error.name))
        raise InputError(f"{place}: the value {error.problem}") from None


def _option(role: str) -> str:
    return "--" + role.replace("_", "-")
