"""The addresses that people copy. The scripted server is every endpoint, or else the proxy."""

import json

import pytest

from support.faults import redirect, refusal
from support.mounts import zarrfs
from support.stores import Store, noise

AMAZON = "https://us-west-2.console.aws.amazon.com/s3"
GOOGLE = "https://console.cloud.google.com/storage/browser"


@pytest.mark.parametrize(
    ("copied", "meant"),
    [
        (
            f"{AMAZON}/buckets/bucket?region=us-west-2&prefix=my%20data/a.zarr/&showversions=false",
            "s3://bucket",
        ),
        (f"{AMAZON}/buckets/bucket?prefix=my+data/a.zarr/", "s3://bucket"),
        (f"{AMAZON}/buckets/bucket/my%20data/a.zarr/?region=us-east-1", "s3://bucket"),
        (f"{AMAZON}/object/bucket?prefix=my%20data%2Fa.zarr%2F.zmetadata", "s3://bucket"),
        ("https://bucket.s3.amazonaws.com/index.html#my%20data/a.zarr/", "s3://bucket"),
        ("arn:aws:s3:::bucket/my data/a.zarr", "s3://bucket"),
        ("s3a://bucket/my data/a.zarr", "s3://bucket"),
        (f"{GOOGLE}/bucket/my%20data/a.zarr;tab=objects?project=mine", "gs://bucket"),
        (f"{GOOGLE}/_details/bucket/my%20data/a.zarr/.zmetadata", "gs://bucket"),
        (
            "https://storage.cloud.google.com/bucket/my%20data/a.zarr/.zgroup?authuser=1",
            "gs://bucket",
        ),
        ("abfss://bucket@tester.dfs.core.windows.net/my data/a.zarr", "az://bucket@tester"),
    ],
)
def test_another_name_of_a_bucket_works(tmp_path, server, copied, meant):
    Store(tmp_path / "bucket/my data/a.zarr").array("a", noise(3)).consolidate()
    server.script(
        faults=[refusal(404, "BlobNotFound", match=r"(json|\.z[ag]\w+)$", when="x-ms-version")]
    )
    result = zarrfs("info", copied, "--json", "--endpoint-url", server.url, https_proxy=server.url)
    assert json.loads(result.stdout)["store"] == f"{meant}/my data/a.zarr", result.stderr


@pytest.mark.parametrize(
    ("copied", "path"),
    [
        ("https://huggingface.co/datasets/lab/rain/tree/main/a.zarr", "main/a.zarr"),
        ("https://huggingface.co/datasets/lab/rain/blob/v1/a.zarr/.zmetadata", "v1/a.zarr"),
        ("https://huggingface.co/datasets/lab/rain", "main"),
        ("hf://datasets/lab/rain/a.zarr", "main/a.zarr"),
        ("hf://datasets/lab/rain@v1/a.zarr", "v1/a.zarr"),
    ],
)
def test_a_dataset_on_hugging_face_is_read_from_where_its_files_are(tmp_path, server, copied, path):
    Store(tmp_path / f"datasets/lab/rain/resolve/{path}").array("a", noise(3)).consolidate()
    result = zarrfs("info", copied, "--json", HF_ENDPOINT=server.url, https_proxy=server.url)
    assert json.loads(result.stdout)["store"] == f"{server.url}/datasets/lab/rain/resolve/{path}"


@pytest.mark.parametrize(
    ("copied", "path"),
    [
        ("hf://models/lab/rain/a.zarr", "lab/rain/resolve/main/a.zarr"),
        ("hf://lab/rain@v1/a.zarr", "lab/rain/resolve/v1/a.zarr"),
        ("https://huggingface.co/lab/rain/tree/main/a.zarr", "lab/rain/resolve/main/a.zarr"),
        ("hf://spaces/lab/rain/a.zarr", "spaces/lab/rain/resolve/main/a.zarr"),
        ("hf://buckets/lab/rain/a.zarr", "buckets/lab/rain/resolve/a.zarr"),
        ("https://huggingface.co/buckets/lab/rain/tree/a.zarr", "buckets/lab/rain/resolve/a.zarr"),
    ],
)
def test_so_are_its_models_spaces_and_buckets(tmp_path, server, copied, path):
    Store(tmp_path / path).array("a", noise(3)).consolidate()
    result = zarrfs("info", copied, "--json", HF_ENDPOINT=server.url)
    assert json.loads(result.stdout)["store"] == f"{server.url}/{path}"


@pytest.mark.parametrize(
    ("location", "address"),
    [
        ("s3://bucket/my%20repo.ic?region=us-west-2", "s3://bucket/my repo.ic --no-sign-request"),
        ("gcs://bucket/repo", "gs://bucket/repo --no-sign-request"),
        ("r2://bucket/repo?account_id=a1", "--endpoint-url https://a1.r2.cloudflarestorage.com"),
        ("https+icechunk://host.test/repo", "https://host.test/repo"),
    ],
)
def test_a_redirect_to_a_repository_gives_its_address(server, location, address):
    server.script(faults=[redirect("^/latest$", location)])
    assert address in zarrfs("info", f"{server.url}/latest").stderr


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("bucket.s3.us-west-2.amazonaws.com/my%20data/a.zarr", "s3://bucket/my data/a.zarr"),
        ("s3-climate.s3.amazonaws.com/my+data/a.zarr", "s3://s3-climate/my data/a.zarr"),
        ("s3.amazonaws.com/with.dots/a.zarr", "s3://with.dots/a.zarr"),
        ("storage.googleapis.com/bucket/a.zarr", "gs://bucket/a.zarr"),
        (
            "tester.blob.core.windows.net/box/a.zarr?sv=1&sig=secret",
            "az://box@tester/a.zarr?YOUR-SAS",
        ),
    ],
)
def test_a_buckets_url_works_or_the_message_gives_the_address_that_does(v2, server, url, address):
    """Over http, so that the proxy can answer for the host."""
    server.script(aliases=[(r"^http://.*a\.zarr", "/bucket/v2.zarr")])
    v2.array("a", noise(3))
    unlisted = zarrfs("info", f"http://{url}", http_proxy=server.url)
    assert unlisted.stderr.endswith(f"use the address {address}\n")
    assert "secret" not in unlisted.stderr
    v2.consolidate()
    assert zarrfs("info", f"http://{url}", http_proxy=server.url).returncode == 0


def test_the_query_of_an_unknown_kind_of_address_is_not_shown():
    message = zarrfs("info", "adl://box/a.zarr?sig=secret").stderr
    assert ("adl:// is not supported" in message, "secret" in message) == (True, False)
