"""The files of --points, --mask and @FILE, as people and programs really write them."""

import json

import numpy as np
import pytest

from support.mounts import refusal, zarrfs
from support.readers import assert_same, read
from support.surfaces import rectilinear


@pytest.fixture
def grid(v2):
    """Its cells are 6 degrees high from 60 north, and 12 wide from 0 east."""
    return rectilinear().write(v2)


def write(folder, content):
    path = folder / "points of a list"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nZürich,47.4,8.5\nLima,-12,-77\n",
        "\ufeffName;Latitude;Longitude\r\nZürich;47,4;8,5\r\n;;\r\nLima;-12;-77",
        'sep=,\r"LON","x","LAT","NAME"\r"8,5","a ""b"",\nc",47.4,"Zürich"\r283,,-1.2E1,Lima\r\r',
        "My stations\t\t\n\n id \t lat\tlong\t\nZürich \t+47.4\t 8.5\t\nLima\t-12.\t-77\t\n",
    ],
)
def test_tables_as_spreadsheets_save_them(grid, mount, tmp_path, text):
    path = mount(grid, "--points", write(tmp_path, text)) / "maps.nc"
    assert read(path, "v")[0].tolist() == [61, 384]
    assert read(path, "id" if " id" in text else "name").tolist() == ["Zürich", "Lima"]


@pytest.mark.parametrize("headings", ["id,name", "STATION_ID,Station Name", "id,station"])
def test_names_and_ids_keep_their_columns(grid, mount, tmp_path, headings):
    table = write(tmp_path, f"{headings},lat,lon\n00433,Berlin,52.47,13.4\n")
    path = mount(grid, "--points", table) / "maps.nc"
    assert (read(path, "id").tolist(), read(path, "name").tolist()) == (["00433"], ["Berlin"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("47.4,8.5\n", "no row of headings"),
        ("lat,lon\n", "only headings"),
        ("lat,latitude,lon\n1,1,2\n", "two columns give the latitude"),
        ("lat,lon\n47,4,8,5\n", "line 2: there are 4 cells under 2 headings"),
        ("id,lat,lon,height\n1,2,3,4\n47,8,400\n", "line 3: there are 3 cells"),
        ("lat,lon\n1,2\n33.9S,18\n", 'line 3: "33.9S" is not a number'),
        ("lat,lon\n,18\n", 'line 2: "" is not a number'),
        ("lat,lon\n120,30\n", "a latitude is from -90 to 90"),
        ("lat,lon\n12,-999\n", "a longitude is from -360 to 360"),
        ('name,lat,lon\n"a,1,2\nb,3,4\n', "line 2: a quote is not closed"),
        ("name,lat,lon\nZürich,1,2\n".encode("cp1252"), "CSV UTF-8"),
        ("lat,lon\n1,2\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_table_in_doubt_is_refused(grid, tmp_path, content, cause):
    assert cause in refusal(grid, "--points", write(tmp_path, content))


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings, **more):
    return {"type": "Polygon", "coordinates": rings, **more}


HALVES = [[box(160, 0, 180, 6)], [box(-180, 0, -160, 6)]]
OUTLET = {"type": "Point", "coordinates": [0, 0]}
FEATURES = [
    {"type": "Feature", "geometry": g} for g in (None, OUTLET, polygon(box(160, 0, 200, 6)))
]


@pytest.mark.parametrize(
    "shape",
    [
        polygon(box(160, 0, -160, 6)),
        polygon(box(160, 0, 200, 6)[::-1]),
        polygon([[*corner, 100] for corner in box(168, 0, 192, 6)[:-1]]),
        {"type": "MultiPolygon", "coordinates": HALVES},
        {"type": "GeometryCollection", "geometries": [polygon(*half) for half in HALVES]},
        {"type": "FeatureCollection", "features": FEATURES},
    ],
)
def test_an_area_across_the_seam(grid, mount, tmp_path, shape):
    path = mount(grid, "--mask", write(tmp_path, json.dumps(shape))) / "maps.nc"
    assert_same(read(path, "v")[0], [[284, 285, 286], [314, 315, 316]])
    assert_same(read(path, "lon"), [168, 180, 192])


def test_masks_hold_through_later_selections_and_each_other(grid, mount, tmp_path):
    ring, band = tmp_path / "ring", tmp_path / "band"
    ring.write_text(json.dumps(polygon(box(-13, -7, 13, 7), box(-1, -1, 1, 1))))
    band.write_text(json.dumps(polygon(box(-180, -1, 180, 90))))
    mounted = mount(grid, "--mask", ring, "--order", "lon,lat", "--mask", band)
    assert_same(read(mounted / "data.nc", "v")[0], [[299, 329], [270, np.nan], [271, 301]])
    assert_same(read(mounted / "near/lat=0,6,lon=0,0/maps.nc", "v")[0], [np.nan, 270])
    assert_same(read(mounted / "sel/lat=0/sort/-lon/classic.nc", "v")[1], [931, np.nan, 959])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (OUTLET, "no polygon"),
        (polygon(box(1, 1, 2, 2)), "no cell has its centre"),
        ({"type": "Topology"}, "no GeoJSON geometry"),
        (polygon(box(4e5, 5e6, 5e5, 6e6)), "ogr2ogr"),
        (polygon(box(0, 0, 9, 9), crs={"properties": {"name": "EPSG:3857"}}), "ogr2ogr"),
        (polygon(box(120, 0, -80, 9)), "either way round"),
        (polygon(box(-170, 0, 170, 9)), "either way round"),
        (polygon(*box(0, 0, 9, 9)), "not a list of rings"),
        (polygon(box(1, 1, 2, 2)), "selects nothing"),
    ],
)
def test_an_area_in_doubt_is_refused(grid, tmp_path, shape, cause):
    assert cause in refusal(grid, "--mask", write(tmp_path, json.dumps(shape)))


def test_a_long_list_is_a_file_and_only_in_an_option(v2, mount, tmp_path):
    names = np.array([f"a..b, {n}" for n in range(12_000)], object)
    v2.array("gauge", names, dims="gauge")
    v2.array("v", np.arange(12_000), dims="gauge")
    listed = write(tmp_path, "\r\n".join(names[:0:-1]) + "\r\n\r\n")
    mounted = mount(v2, "--sel", f"gauge=@{listed}")
    assert_same(read(mounted / "maps.nc", "v"), np.arange(11_999, 0, -1))
    assert "there is no value" in refusal(mounted / f"sel/gauge=@{str(listed).replace('/', '%2F')}")
    assert "reads no file" in zarrfs("info", mounted.path, "--sel", f"gauge=@{listed}").stderr
    assert not (mounted.path / "points").exists()


def test_a_catalogue_names_files_beside_it(grid, mount, tmp_path):
    (tmp_path / "a.csv").write_text("lat,lon\n54,24\n")
    (tmp_path / "c.ini").write_text(f"[one]\nstore = {grid}\npoints = a.csv\n")
    assert read(mount(tmp_path / "c.ini", "--catalog") / "one/maps.nc", "v")[0].tolist() == [32]
