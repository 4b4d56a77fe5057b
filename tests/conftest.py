import contextlib
import gc
import os
import signal

import pytest

import simulator
from support import samples
from support.mounts import Mount
from support.servers import Azurite, Minio, Nginx
from support.stores import Store

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["no_proxy"] = "127.0.0.1"


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="count a skipped test as a failure, unless its samples were not given",
    )


def missing_samples(item):
    mark = item.get_closest_marker("samples")
    return mark.args[0] if mark and not samples.folder(mark.args[0]) else None


def pytest_collection_modifyitems(items):
    for item in items:
        if variable := missing_samples(item):
            item.add_marker(pytest.mark.skip(f"needs the folder {variable}"), append=False)


def pytest_collection_finish():
    """The collector would walk the libraries and all the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.getoption("--no-skips") and not missing_samples(item):
        report.outcome = "failed"


@pytest.fixture(autouse=True)
def _time_limit():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(int(os.environ.get("ZARRFS_TEST_SECONDS", 180)))
    yield
    signal.alarm(0)


def mounter(factory):
    with contextlib.ExitStack() as stack:

        def start(store, *options, **settings):
            started = Mount(store, factory.mktemp("mount"), options, settings)
            stack.callback(started.close)
            return started

        yield start


@pytest.fixture
def mount(tmp_path_factory):
    """mount(store, *options, **environment), until the test ends."""
    yield from mounter(tmp_path_factory)


@pytest.fixture(scope="module")
def lasting_mount(tmp_path_factory):
    yield from mounter(tmp_path_factory)


@pytest.fixture
def v2(tmp_path):
    return Store(tmp_path / "bucket/v2.zarr", 2)


@pytest.fixture
def v3(tmp_path):
    return Store(tmp_path / "bucket/v3.zarr", 3)


@pytest.fixture(params=["v2", "v3"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def server(tmp_path):
    """The scripted server, over the folder that holds the test's stores."""
    with contextlib.closing(simulator.Client(tmp_path)) as client:
        yield client


@pytest.fixture
def other_server(tmp_path):
    """A second one over the same folder, for what must not reach another host."""
    with contextlib.closing(simulator.Client(tmp_path)) as client:
        yield client


@pytest.fixture
def bucket(tmp_path):
    """The folder that the scripted server shows as s3://bucket."""
    return tmp_path / "bucket"


@pytest.fixture
def options(server):
    """Those that send s3:// to the scripted server."""
    return ["--endpoint-url", server.url, "--no-sign-request"]


@pytest.fixture
def served(server, mount):
    """Mounts a store through the scripted server, and clears the server's log."""

    def start(store, *options):
        address = f"s3://bucket/{store.path.name}"
        started = mount(address, "--endpoint-url", server.url, "--no-sign-request", *options)
        server.requests()
        return started

    return start


@pytest.fixture
def nginx(tmp_path, tmp_path_factory):
    started = Nginx(tmp_path_factory.mktemp("nginx"), tmp_path)
    with started.running:
        yield started


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    started = Minio(tmp_path_factory.mktemp("minio"))
    with started.running:
        yield started


@pytest.fixture(scope="module")
def azurite():
    started = Azurite()
    with started.running:
        yield started
