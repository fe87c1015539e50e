"""The memory that a call may use, and its shares. They set speed, never the result."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mbic_core.errors import InputError

LEAST = 64 << 20
_SIZE = re.compile(r"(\d+\.?\d*)\s*([kmgt])(?:i?b)?", re.IGNORECASE)


class Budget(NamedTuple):
    total: int  # bytes

    @property
    def mapped(self) -> int:
        """For the pages of genotype files."""
        return self.total // 8

    @property
    def traits(self) -> int:
        """For the searches that share passes."""
        return self.total // 2

    @property
    def columns(self) -> int:
        """For one batch of suspects. A search holds two, and copies them to add a third."""
        return min(self.total // 64, 32 << 20)


def budget_of(memory: Any) -> Budget:
    """From bytes, from text such as "8G" or "512 MB" in powers of 1024, or by default."""
    if memory is None:
        return default_budget()
    size = memory
    if isinstance(memory, str) and (match := _SIZE.fullmatch(memory.strip())):
        size = float(match[1]) * 1024 ** (1 + "kmgt".index(match[2].lower()))
    if isinstance(size, str) or not hasattr(size, "__float__") or not LEAST <= size < 2**63:
        raise InputError(
            f"memory is {memory!r}; expected a size with its unit, such as 8G, of at least 64M"
        )
    return Budget(int(size))


@cache
def default_budget() -> Budget:
    """Half of what there is, which leaves the rest to the page cache and the caller."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return Budget(max(LEAST, min([physical, *limits]) // 2))


def cgroup_limits(membership: Path, root: Path) -> list[int]:
    """The memory limits of a process's control groups and their ancestors, in versions 1 and 2.

    A container sees its own group as the root; SLURM puts the limit on a group above the task's.
    """
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            group = Path(path.lstrip("/"))
            files = [root / controllers / each / name for each in (group, *group.parents)]
            limits += [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(limit) for limit in limits if limit != "max"]
