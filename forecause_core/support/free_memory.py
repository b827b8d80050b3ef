"""How much more memory this process can take before the system ends it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which is "" in version 2 of Linux's control groups and "memory" in version 1: the
# files that hold a group's limit and its use, and the prefix of its totals in memory.stat.
_NAMES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_bytes() -> int:
    """The machine's available memory, or less if a container's limit leaves less.

    psutil alone would report the host's memory from inside a container.
    """
    return max(min([psutil.virtual_memory().available, *_room_under_limits()]), 0)


def _room_under_limits() -> Iterator[int]:
    """For this process's control group and each one above it, where a limit is set."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller in _NAMES:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                # A container hides the groups above it, and a group with no limit says "max".
                with suppress(OSError, ValueError):
                    yield _room(_ALL_GROUPS / controller / group, *_NAMES[controller])


def _room(group: Path, limit_file: str, use_file: str, prefix: str) -> int:
    limit, use = (int((group / name).read_text()) for name in (limit_file, use_file))
    totals = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    # Cached files count as use, but the system drops them before it ends a process.
    cached = sum(int(totals.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return limit - use + cached
