import pytest

from fieldside.host.jit.compiler import Compiler


def increment_value(value):
    return value + 1


@pytest.mark.parametrize(
    ("pattern", "retained_fraction"), [("*.nbi", 0), ("*.nbc", 0), ("*.nbc", 0.5)]
)
def test_corrupt_cache_file_is_rebuilt(tmp_path, monkeypatch, capsys, pattern, retained_fraction):
    monkeypatch.setenv("FIELDSIDE_CACHE", str(tmp_path))
    Compiler({}).compile_entry_point(increment_value, 0)
    (path,) = tmp_path.rglob(pattern)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * retained_fraction)])
    capsys.readouterr()
    for expected_hit_count in (0, 1):
        compiled = Compiler({}).compile_entry_point(increment_value, 0)
        assert compiled(2) == 3
        assert compiled.stats.cache_hits.total() == expected_hit_count
    assert capsys.readouterr().err.count("Compiling") == 1
