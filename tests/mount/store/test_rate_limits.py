"""Servers that say how long to wait."""

import os
import subprocess
import time

import pytest

from support.faults import redirect, refusal
from support.readers import assert_same, assert_unreadable, read
from support.stores import noise

pytestmark = pytest.mark.threads

VALUES = noise((200, 4))
NOW = "Sun, 02 Jul 2090 12:00:00 GMT"


@pytest.fixture
def data(v2):
    return v2.array("a", VALUES, (1, 4), "time x").consolidate()


def await_line(mounted, words):
    while words not in mounted.errors():
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (503, {"Retry-After": "2"}),
        (403, {"Retry-After": "2"}),
        (429, {"Retry-After": "Sun, 02 Jul 2090 12:00:02 GMT", "Date": NOW}),
        (429, {"RateLimit": '"api";r=9;t=900, "resolvers";r=0;t=2'}),
        (429, {"X-RateLimit-Reset": "3802680002", "Date": NOW}),
    ],
)
def test_a_stated_wait_pauses_the_store_outside_the_timeout(data, served, server, status, headers):
    mounted = served(data, "--timeout", "1s", "--connections", "8")
    server.script(faults=[refusal(status, "SlowDown", headers=headers)])
    with subprocess.Popen(["cat", mounted / "data.nc"], stdout=subprocess.DEVNULL) as reader:
        await_line(mounted, "the server asks for a wait of 2")
        time.sleep(1.2)
        assert len(server.requests()) <= 2 * 8
        server.script()
    assert reader.returncode == 0
    assert_same(read(mounted / "data.nc", "a"), VALUES)


def test_a_paused_store_holds_up_neither_another_nor_its_readers_end(
    data, server, other_server, mount, tmp_path
):
    entries = {"limited": other_server, "well": server}
    text = "".join(f"[{name}]\nstore = {at.url}/bucket/v2.zarr\n" for name, at in entries.items())
    (tmp_path / "datasets.ini").write_text(text)
    mounted = mount(tmp_path / "datasets.ini", "--catalog", "--connections", "8")
    assert os.path.exists(mounted / "limited/data.nc")
    other_server.script(faults=[refusal(429, "", headers={"Retry-After": "600"})])
    with subprocess.Popen(
        ["cat", mounted / "limited/data.nc"], stdout=subprocess.DEVNULL
    ) as reader:
        await_line(mounted, f"{other_server.url}/bucket/v2.zarr: HTTP 429")
        assert_same(read(mounted / "well/data.nc", "a"), VALUES)
        assert reader.poll() is None
        reader.terminate()


def test_a_wait_of_over_ten_minutes_fails_at_once_and_names_its_end(data, served, server):
    mounted = served(data, "--timeout", "1h", "--connections", "8")
    server.script(faults=[refusal(429, "SlowDown", headers={"Retry-After": "86400"})])
    tomorrow = time.gmtime(time.time() + 86400)
    for _ in range(3):
        assert_unreadable(mounted, "a", "past the limit of ten minutes")
    assert any(
        time.strftime("until %F", day) in mounted.errors()
        for day in [tomorrow, time.gmtime(time.time() + 86400)]
    )
    assert len(server.requests()) <= 2 * 8


def test_a_redirect_is_asked_for_again_after_a_pause(v2, mount, server, other_server):
    """It may lead to an address that is signed for less time than the pause takes."""
    v2.array("a", VALUES, (100, 4), "time x").consolidate()
    mounted = mount(f"{server.url}/bucket/v2.zarr", "--netrc")
    other_server.script(delay=(1, 1), faults=[redirect("^/sign", "/bucket/v2.zarr/a/0.0")])
    limit = refusal(429, "", match="a/1.0", headers={"Retry-After": "3"}, times=1)
    server.script(faults=[limit, redirect("a/0.0", f"{other_server.url}/sign")])
    assert_same(read(mounted / "data.nc", "a"), VALUES)
    assert len(server.requests("a/0.0")) >= 2
