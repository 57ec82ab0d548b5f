"""Whether the machine can hold a job."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from finedeme.errors import InputError

_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def machine_memory() -> int:
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no container, or no limit on it
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def check_room(memory: int, disk: int = 0, folder: Path | None = None) -> None:
    """Refuse a job that needs more bytes than there are."""
    if memory > (available := machine_memory()):
        raise InputError(
            f"this job needs about {memory / 2**30:.1f} GiB of memory, and the machine has "
            f"{available / 2**30:.1f}; use a larger one, or fewer samples (--ids)"
        )
    if folder is not None:
        existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if disk > (free := shutil.disk_usage(existing).free):
            cause = f"the results need {disk // 2**20 + 1:,} MiB, and {free / 2**20:,.0f} are free"
            raise InputError(cause, folder)
