"""Writes a first corpus for each fuzz target into the folder given."""

import itertools
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from mount.zarr.test_codecs import ON_BYTES, ON_VALUES, TRANSPOSE, V3_CHAINS
from support import blosc
from support.stores import BYTES, Store, noise, sharding, write

ATTRIBUTES = {
    "units": "seconds since 2000-01-01",
    "_FillValue": "AAAAAAAA+H8=",
    "valid_range": [0, 1.5],
    "scale_factor": 2,
    "bounds": "g/b",
    "flags": ["a", "b"],
    "_nczarr_attr": {"types": {"scale_factor": "<f4"}},
}
SELECTIONS = [
    {},
    {"vars": "g/b", "isel": "y=-1,time=1..", "split": "time=2"},
    {"group": "g", "sel": "time=2000-01-01T00:00:01.5+00:00..20000102", "split": "time=day"},
    {"sel": "time=2000-01-01 0:0:4Z"},
    {"near": "lat=1,4,lon=0,9", "order": "point,time", "sort": "-time", "unpack": "yes"},
    {"units": "time=hours since 1999-01-01", "calendar": "noleap", "attrs": "g/b:units=K,:a=1,2"},
    {"isel": "time=3,0..-1..2,y=....2", "rename": "time=t,b=c", "split": "t=1"},
    {"sel": "time=2000..2001..2s,2000-01-01T00:00:01,time.hour=0,3..9,time.season=DJF"},
    {"near": "time=2000-01-01T00:00:02.2", "forecast": "latest"},
    {"sel": "lon=350..10,lat=-5..5..2.5,0", "near": "lat=1.5,lon=-3", "forecast": "2000-01-01T00"},
]
AXES = {"lat": "degrees_north", "lon": "degrees_east", "step": "hours"}
LISTINGS = [
    "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
    "<CommonPrefixes><Prefix>a/b+%C3%A9/</Prefix></CommonPrefixes>"
    "<NextContinuationToken>t&amp;</NextContinuationToken></ListBucketResult>",
    "\ufeff<?xml version='1.0'?><EnumerationResults><Blobs><BlobPrefix><Name>a/b/</Name>"
    "</BlobPrefix></Blobs><NextMarker>m</NextMarker></EnumerationResults>",
]
CATALOG = """; sites
[a/b]
store = "x/{1..3}*.zarr" # years
sel = t=1..2
[c]
browse = yes
umask = 027"""
COMMANDS = [
    "s3://b/k/zarr.json mnt --chunks time=3,x=-1 --memory=1.5GiB --timeout 5m -f --classic 5",
    "https://u:p@h/a%20b?q#f mnt -o ro,chunks=a=1%2Cb=2,nan_fill=-1e3,time-unit=s,max-rate=1M",
    "plan s --vars a,g/b --sel t=2020..,x=3 --isel y=-1 --chunk-ratio 8 --json --group g",
    "export s f.nc --classic --near lat=1,lon=2 --forecast latest --rename a=b --deflate 1",
    "az://c@a/p?sig=1 mnt --refresh 1h --log-level info --connections 9 -- file:///a",
]
# The marks are those of secrets.c.
ADDRESSES = [
    "https://\1-host.example/a.zarr",
    "http://\2/host:8080/a/*.zarr",
    "s3://\1/bucket/a.zarr",
    "az://box@account/a.zarr\3=",
    "https://tester.blob.core.windows.net/box/a.zarr\3=&sv=1",
    "zip::https://host/a.zip\3=",
    "host.example/a.zarr\3=",
]
PLACES = [
    "{}",
    '[a]\nstore = "{}" # ours\nvars = a\n\4=[b/c]\nstore: <{}>',
    "info\n{}\n--\4=--allow-references\n{}",
    "{}\n/\n-o\nro,map-references=s3://a={},endpoint-url={}",
]


def sample(format, values, **settings):
    """The document and the one object of an array."""
    with tempfile.TemporaryDirectory() as folder:
        array = Store(folder, format).array("a", values, **settings).path / "a"
        document = json.loads((array / ("zarr.json" if format == 3 else ".zarray")).read_text())
        return document, next(array.glob("c/0/0/0" if format == 3 else "0*")).read_bytes()


def axis(document, name, units):
    """The same array as another coordinate: one of its own dimension, or a curvilinear one."""
    names = [name] if len(document["shape"]) == 1 else document["attributes"]["_ARRAY_DIMENSIONS"]
    return document | {"attributes": {"units": units, "_ARRAY_DIMENSIONS": names}}


def main(folder):
    values = noise((4, 6, 8)).round()
    bare = sharding([2, 3, 4], [BYTES])
    bare["configuration"]["index_codecs"] = [BYTES]  # no checksum to stop the fuzzer
    objects = {
        "codecs": [sample(2, values, compressor=codec) for codec in ON_BYTES.values()]
        + [
            sample(2, noise(9, kind), filters=[f], compressor=None)
            for kind, f in ON_VALUES.values()
        ]
        + [sample(2, np.array(["a", "é"], kind), compressor=None) for kind in ["O", ">U2"]]
        + [
            sample(2, np.zeros(3, "M8[10ms]")),
            sample(2, values > 280, filters=[{"id": "packbits"}]),
        ],
        "shards": [
            sample(3, values, codecs=chain)
            for chain in [*V3_CHAINS.values(), [bare], [TRANSPOSE, sharding([4, 2, 3])]]
        ],
    }
    for target, samples in objects.items():
        for n, (document, stored) in enumerate(samples):
            write(folder / target / str(n), json.dumps(document).encode() + b"\n" + stored)
            names = ["time", "y", "x"][: len(document["shape"])]
            document["attributes"] = ATTRIBUTES | {"_ARRAY_DIMENSIONS": names}
            arrays = {"time": document, "g/b": document}
            arrays |= {name: axis(document, name, units) for name, units in AXES.items()}
            write(folder / "metadata" / f"{target}{n}", arrays | SELECTIONS[n % len(SELECTIONS)])
    for n, name in enumerate(["lz4", "blosclz", "zstd", "zlib"]):
        codec = blosc.codec(name, shuffle=n % 3, block=1 << 15)
        document, stored = sample(2, (np.arange(120_000) // 999).astype(">i2"), compressor=codec)
        write(folder / f"sections/{n}", json.dumps(document).encode() + b"\n" + stored)
    for n, text in enumerate(LISTINGS):
        write(folder / "listings" / str(n), text.encode())
    for n, text in enumerate(COMMANDS):
        write(folder / "options" / str(n), text.replace(" ", "\n").encode())
    for n, (place, address) in enumerate(itertools.product(PLACES, ADDRESSES)):
        write(folder / "secrets" / str(n), place.replace("{}", address).encode())
    write(folder / "catalog/0", CATALOG.encode())
    write(folder / "places/0", b'Name;lat;LON\r\n"a;""b";1,5;-2\r\n;;\r\n')
    ring = [[170, 0], [-170, 0], [-170, 9], [170, 9], [170, 0]]
    polygons = {"type": "MultiPolygon", "coordinates": [[ring, [[175, 1], [176, 1], [176, 2]]]]}
    write(folder / "places/1", {"type": "Feature", "geometry": polygons})


main(Path(sys.argv[1]))
