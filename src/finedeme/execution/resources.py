"""The cores, memory and disk that a job may use, inside a container or a SLURM job too."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from finedeme.errors import InputError

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for our control group and each above it that sets a limit."""
    places = {CGROUPS, CGROUPS / controller}
    with suppress(OSError):  # not Linux
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                places |= {CGROUPS / controllers / part for part in (group, *group.parents)}
    for place in places:
        with suppress(OSError, ValueError):  # no such file, or "max"
            numbers = [int(word) for name in files for word in (place / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _slurm(name: str) -> int:
    """0 where it is not set, which is also how SLURM says "no limit"."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def usable_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    cores = [math.ceil(quota / period) for quota, period in quotas]
    return min(filter(None, [visible or 1, _slurm("CPUS_PER_TASK"), *cores]))


def machine_memory() -> int:
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), megabytes << 20]
    for name in ("memory.max", "memory.limit_in_bytes"):
        sizes += [size for (size,) in _limits("memory", name)]
    return min(filter(None, sizes))


def check_room(memory: int, disk: int = 0, folder: Path | None = None) -> None:
    """Refuse a job that needs more bytes than there are."""
    if memory > (available := machine_memory()):
        raise InputError(
            f"this job needs about {memory / 2**30:.1f} GiB of memory, and may use "
            f"{available / 2**30:.1f}; use a larger machine or allocation, or fewer samples (--ids)"
        )
    if folder is not None:
        existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if disk > (free := shutil.disk_usage(existing).free):
            cause = f"the results need {disk // 2**20 + 1:,} MiB, and {free / 2**20:,.0f} are free"
            raise InputError(cause, folder)
