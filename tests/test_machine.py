"""Stored values, and the limits of a container or a SLURM job."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from finedeme.data.arrays import Array
from finedeme.execution import resources
from finedeme.storage import archive


@given(arrays.arrays(st.sampled_from("?bifd"), arrays.array_shapes(min_side=0)), st.text())
def test_an_archive_gives_back_what_was_saved(tmp_path_factory, array, text):
    path = tmp_path_factory.getbasetemp() / "value.npz"
    archive.save(path, (array.T, {text: float("inf")}))
    loaded, words = archive.load(path, tuple[Array, dict[str, float]])
    np.testing.assert_array_equal(loaded, array.T, strict=True)
    assert words == {text: float("inf")}


def test_large_arrays_are_mapped_and_aligned(tmp_path):
    values = {"odd name": np.arange(3, dtype=np.int8), "large": np.arange(1e6).reshape(-1, 100)}
    archive.write_arrays(tmp_path / "a.npz", values)
    large = archive.read_arrays(tmp_path / "a.npz", mapped=True)["large"]
    assert (isinstance(large.base, np.memmap), large.ctypes.data % 64) == (True, 0)
    with np.load(tmp_path / "a.npz") as plain:
        assert np.array_equal(large, values["large"]) and np.array_equal(plain["large"], large)


@pytest.mark.parametrize(
    ("groups", "files", "variables"),
    [
        (
            "0::/slurm/job/step\n",
            {
                "slurm/job/memory.max": "1048576\n",
                "slurm/job/step/memory.max": "max\n",
                "slurm/job/step/cpu.max": "50000 100000\n",
            },
            {},
        ),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job\n",
            {
                "memory/job/memory.limit_in_bytes": "1048576\n",
                "cpu,cpuacct/job/cpu.cfs_quota_us": "100000\n",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000\n",
            },
            {},
        ),
        ("", {}, {"SLURM_MEM_PER_NODE": "1", "SLURM_CPUS_PER_TASK": "1"}),
    ],
)
def test_a_jobs_limits_are_seen(tmp_path, monkeypatch, groups, files, variables):
    for name, text in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    assert (resources.machine_memory(), resources.usable_cores()) == (1 << 20, 1)
