"""classic.nc: which format it takes, and what reading it costs."""

import numpy as np
import pytest
from scipy.io import netcdf_file

from support.mounts import zarrfs
from support.readers import assert_same, read
from support.stores import noise
from support.tools import run


def version(mounted):
    with open(mounted / "classic.nc", "rb") as file:
        return file.read(4)[3]


@pytest.mark.parametrize(
    ("name", "values", "options", "expected"),
    [
        ("a", noise(5, "u1"), [], 2),
        ("a", noise(5, "u4"), [], 2),
        ("a", noise(5, "i2"), ["--classic", "5"], 5),
        ("a", np.arange(5), [], 5),
        ("a", np.arange(5), ["--classic", "2"], 2),
        ("x", np.arange(5), [], 2),
        ("x", np.arange(5) + 2**50, [], 2),
        ("x", np.arange(5) + 2**60, [], 5),
    ],
)
def test_cdf2_is_chosen_only_when_exact(v2, mount, name, values, options, expected):
    mounted = mount(v2.array(name, values, dims="x"), *options)
    assert version(mounted) == expected
    assert read(mounted / "classic.nc", name).tolist() == values.tolist()
    run("ncvalidator", mounted / "classic.nc")


def test_cdf2_that_would_be_inexact_is_refused(v2, tmp_path):
    result = zarrfs(v2.array("a", noise(5, "i8")), tmp_path, "--classic", "2")
    assert (result.returncode, "a needs 64-bit integers" in result.stderr) == (1, True)


def test_large_variables_take_cdf5_or_records(v2, mount):
    for name in "ab":
        v2.array(name, ((5000, 500, 500), "f4"), (1, 500, 500), "time y x", fill_value=ord(name))
    for options, expected in [([], 5), (["--classic", "2"], 2)]:
        mounted = mount(v2, *options)
        assert version(mounted) == expected
        assert [read(mounted / "classic.nc", name, (-1, -1, -1)) for name in "ab"] == [97, 98]
        run("ncvalidator", mounted / "classic.nc")


@pytest.mark.parametrize("names", ["a", "abc"], ids=["lone", "padded"])
def test_records_are_padded_as_the_format_says(v2, mount, names):
    arrays = {name: noise((7, 3), "i2", ord(name)) for name in names}
    for name, values in arrays.items():
        v2.array(name, values, (2, 2), "t x")
    mounted = mount(v2.array("x", noise(3, "i1"), dims="x"), "--unlimited", "t")
    run("ncvalidator", mounted / "classic.nc")
    with netcdf_file(mounted / "classic.nc", mmap=False) as file:
        for name, values in arrays.items():
            assert_same(file.variables[name][:], values)
            assert_same(read(mounted / "classic.nc", name), values)


def test_small_reads_cost_one_request_a_chunk_and_overlap(v2, served, server):
    values = noise((60, 100, 200))
    mounted = served(v2.array("a", values, (1, 100, 200), "time y x"))
    server.script(delay=[0.05, 0.05])
    assert_same(read(mounted / "classic.nc", "a"), values)
    requests = server.requests()
    assert len(requests) == 60
    assert max(request.in_flight for request in requests) > 8


def test_a_passing_failure_does_not_decide_the_format(v2, served, server):
    server.script(faults=[{"action": "status", "match": "run/0"}])
    mounted = served(v2.array("run", np.arange(5), dims="run"), "--timeout", "100ms")
    with pytest.raises(OSError, match="Input/output"):
        version(mounted)


def test_a_type_does_not_change_where_its_meaning_would(v2, v3, mount):
    v2.array("a", noise(5, "u1"), attributes={"_Unsigned": "false"})
    assert version(mount(v2, "--as-stored")) == 5
    mounted = mount(v3.array("run", np.array([-(2**31) + 1]), dims="run"))
    assert read(mounted / "classic.nc", "run").dtype == "f8"
