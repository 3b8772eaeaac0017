import pytest

from fastmil._util.memory import physical_memory


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/job/step", {"job/memory.max": "700000000", "job/step/memory.max": "max"}),
        ("0::/", {"memory.max": "700000000"}),
        ("5:cpu:/\n4:memory:/job", {"memory/job/memory.limit_in_bytes": "700000000"}),
    ],
)
def test_a_cgroup_s_limit_counts_as_the_machine_s_memory(tmp_path, membership, limits):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert physical_memory(tmp_path) == 700_000_000 < physical_memory(tmp_path / "elsewhere")
