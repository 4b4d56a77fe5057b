"""Random datasets, random selections of them, and what xarray makes of each."""

import cftime
import numpy as np
import xarray as xr

from support.stores import BYTES, ZSTD, noise, sharding

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]


def random_dataset(chance, calendar):
    """Each value of `a` is its own place in the store."""
    hours = np.arange(chance.randint(20, 40)) * chance.choice([6, 24, 24 * 11])
    west = chance.choice([0, -180, 7.5])
    coordinates = {
        "time": (hours, {"units": "hours since 1999-12-20", "calendar": calendar}),
        "lead": (np.array([0, 3, 6, 12]), {"units": "hours"}),
        "member": (np.array(chance.sample(range(50), 3)), {}),
        "lat": ((np.arange(9, dtype="f4") * 0.1 + 35)[:: chance.choice([1, -1])], {}),
        "lon": ((np.arange(12) * 30.0 + west)[:: chance.choice([1, 1, -1])], {}),
    }
    dataset = xr.Dataset(coords={name: (name, *rest) for name, rest in coordinates.items()})
    shape = [dataset.sizes[name] for name in coordinates]
    return dataset.assign_coords(name=("member", np.array(["one", "two", "three"], object))).assign(
        a=([*coordinates], np.arange(np.prod(shape), dtype="i4").reshape(shape)),
        b=(["lon", "time"], noise([shape[4], shape[0]], "i2") / 4, {"units": "km"}),
    )


def write(store, dataset, chance, is_sharded):
    """Returns the chunk shape of `a`."""
    for name, variable in dataset.variables.items():
        chunks = [chance.randint(max(1, length // 4), length) for length in variable.shape]
        about, options = variable.attrs, {}
        if name == "a":
            inner, about = chunks, {"coordinates": "name"}
        if name == "a" and is_sharded:
            options["codecs"] = [sharding(chunks, [BYTES, ZSTD])]
            chunks = [2 * length for length in chunks]
        if name == "b":
            about = {"units": "km", "scale_factor": 0.25}
        values = (variable.values * 4).astype("i2") if name == "b" else variable.values
        store.array(name, values, chunks, variable.dims, about, **options)
    store.consolidate()
    return inner


def has_dates(labels):
    return "since" in labels.attrs.get("units", "")


def places_of(labels):
    """Its indices, for xarray to select from by label."""
    values = labels.values
    if has_dates(labels):
        values = cftime.num2date(values, labels.units, labels.calendar)
    return xr.DataArray(np.arange(labels.size), coords={"x": values}, dims="x")


def text_of(value):
    return value.strftime("%Y-%m-%dT%H%M") if isinstance(value, cftime.datetime) else str(value)


def is_sorted(labels):
    steps = np.diff(labels.values)
    return all(steps > 0) or all(steps < 0)


def by_index(dataset, name, chance):
    length = dataset.sizes[name]
    ends = sorted(chance.choices(range(length), k=2))
    texts = [str(end - chance.choice([0, length])) for end in ends]
    order = chance.choice([1, -1]) if texts[0].isdigit() == texts[1].isdigit() else 1
    stride, listed = chance.randint(1, 7), chance.sample(range(length), min(length, 3))
    text, where = chance.choice(
        [
            (texts[0], ends[0]),
            ("..".join(texts[::order]), slice(ends[0], ends[1] + 1)),
            (f"{texts[0]}..", slice(ends[0], None)),
            (f"..{texts[1]}", slice(ends[1] + 1)),
            (f"{texts[0]}....{stride}", slice(ends[0], None, stride)),
            (",".join(map(str, listed)), listed if length > 1 else 0),
        ]
    )
    return "isel", f"{name}={text}", dataset.isel({name: where})


def by_labels(dataset, name, chance):
    by = "name" if "name" in dataset.coords and dataset["name"].dims == (name,) else name
    places = places_of(dataset[by := chance.choice([by, name])])
    picked = chance.sample(list(places.x.values), min(places.size, chance.randint(1, 3)))
    where = places.sel(x=picked if len(picked) > 1 else picked[0]).values
    return "sel", f"{by}={','.join(map(text_of, picked))}", dataset.isel({name: where})


def by_range(dataset, name, chance):
    labels, places = dataset[name], places_of(dataset[name])
    if not is_sorted(labels) or name == "lon" or (has_dates(labels) and labels[0] > labels[-1]):
        return by_labels(dataset, name, chance)
    ends = [places.x.values[i] for i in sorted(chance.choices(range(labels.size), k=2))]
    if has_dates(labels):
        form = chance.choice(["%Y", "%Y-%m", "%Y-%m-%d"])
        ends = [date.strftime(form) for date in ends]
    found, stride = places.sel(x=slice(*ends)), ""
    if has_dates(labels) and chance.random() < 0.5:
        hours = chance.choice([12, 18, 48])
        elapsed = [(date - found.x.values[0]).total_seconds() for date in found.x.values]
        found, stride = found[np.mod(elapsed, 3600 * hours) == 0], f"..{hours}h"
    chance.shuffle(ends)
    return "sel", f"{name}={ends[0]!s}..{ends[1]!s}{stride}", dataset.isel({name: found.values})


def by_date_part(dataset, name, chance):
    if not has_dates(dataset[name]):
        return by_range(dataset, name, chance)
    part = chance.choice(["year", "month", "day", "hour", "season"])
    found = getattr(places_of(dataset[name]).x.dt, part).values
    wanted = set(chance.choices(found.tolist(), k=2))
    text = f"{name}.{part}={','.join(sorted(map(str, wanted)))}"
    return "sel", text, dataset.isel({name: np.isin(found, list(wanted))})


def by_nearest(dataset, name, chance):
    labels = dataset[name]
    if labels.size < 2 or not is_sorted(labels) or name == "lon":
        return by_index(dataset, name, chance)
    low = chance.randrange(labels.size - 1)
    between = np.average(labels.values[low : low + 2], weights=chance.choice([(1, 3), (3, 1)]))
    value = (
        cftime.num2date(between, labels.units, labels.calendar) if has_dates(labels) else between
    )
    return "near", f"{name}={text_of(value)}", dataset.sel({name: between}, method="nearest")


def eastward(dataset, name, chance):
    """Any two longitudes, in either convention and either order."""
    lon = dataset.get("lon")
    if name != "lon" or lon.size < 12 or not is_sorted(lon):
        return by_labels(dataset, name, chance)
    west = chance.randrange(-179, 360, 5)
    east = chance.choice([end for end in range(-178, 360, 5) if 30 < (end - west) % 360 < 330])
    east -= 360 * (east - west > 360)
    labels = (lon.values - west) % 360 + west
    is_inside = labels <= west + (east - west) % 360
    if east < west and labels.min() >= 180:
        labels -= 360
    part = dataset.assign_coords(lon=labels).isel(lon=is_inside)
    return "sel", f"lon={west}..{east}", part.sortby("lon", ascending=bool(lon[0] < lon[-1]))


def one_run(dataset, chance):
    """The last run, or one by its date."""
    time, index = dataset.time, chance.randrange(dataset.time.size)
    is_latest = "a" in dataset and chance.random() < 0.5
    index = int(time.values.argmax()) if is_latest else index
    date = places_of(time).x.values[index]
    start = cftime.date2num(date, "seconds since 1970-01-01", time.calendar)
    about = {"units": "seconds since 1970-01-01", "calendar": time.calendar}
    run = dataset.isel(time=index).rename(time="reference_time")
    run = run.assign_coords(time=("lead", start + 3600.0 * run.lead.values, about))
    return "forecast", "latest" if is_latest else text_of(date), run.swap_dims(lead="time")


def by_sorting(dataset, name, chance):
    if name not in dataset.coords or len(set(dataset[name].values)) < dataset.sizes[name]:
        return by_index(dataset, name, chance)
    sign = chance.choice(["", "-"])
    return "sort", sign + name, dataset.sortby(name, ascending=not sign)


def by_order(dataset, name, chance):
    order = chance.sample(sorted(dataset.sizes), len(dataset.sizes))
    if len(order) < 2:
        return by_index(dataset, name, chance)
    return "order", ",".join(order), dataset.transpose(*order).assign_attrs(is_ordered=True)


def by_units(dataset, name, chance):
    time = dataset.get("time")
    if time is not None and chance.random() < 0.5:
        units = f"{chance.choice(['minutes', 'hours', 'days'])} since 2000-03-01 06:00:00"
        dates = cftime.num2date(time.values, time.units, time.calendar)
        counts = np.asarray(cftime.date2num(dates, units, time.calendar), "f8")
        counted = (time.dims, counts, time.attrs | {"units": units})
        return "units", f"time={units}", dataset.assign_coords(time=counted)
    if "b" not in dataset or dataset.b.units == "m":
        return "unpack", "yes", dataset
    if dataset.b.units == "km" and chance.random() < 0.3:
        return "attrs", "b:units=dm", dataset.assign(b=dataset.b.assign_attrs(units="dm"))
    metres = dataset.b * {"km": 1000, "dm": 0.1}[dataset.b.units]
    return "units", "b=m", dataset.assign(b=metres.assign_attrs(units="m"))


def by_calendar(dataset, name, chance):
    time = dataset.get("time")
    is_forecast = "reference_time" in dataset or "lead" in dataset.sizes
    if "time" not in dataset.sizes or is_forecast or time.calendar == "360_day":
        return by_units(dataset, name, chance)
    dates = cftime.num2date(time.values, time.units, time.calendar)
    kept = np.array([(date.month, date.day) != (2, 29) for date in dates])
    if not kept.all() and (not kept.any() or np.diff(np.sort(dates)).min().days > 0):
        return by_units(dataset, name, chance)
    dates = [cftime.DatetimeNoLeap(*date.timetuple()[:6]) for date in dates[kept]]
    counts = np.asarray(cftime.date2num(dates, time.units, "noleap"), "f8")
    counted = ("time", counts, time.attrs | {"calendar": "noleap"})
    return "calendar", "noleap", dataset.isel(time=kept).assign_coords(time=counted)


def by_points(dataset, name, chance):
    if (
        not {"lat", "lon"} <= set(dataset.sizes)
        or len(set(dataset.lon.values % 360)) < dataset.lon.size
    ):
        return by_index(dataset, name, chance)
    count = chance.randint(2, 5)
    at = {
        d: xr.DataArray(chance.choices(range(dataset.sizes[d]), k=count), dims="point")
        for d in ("lat", "lon")
    }
    points = dataset.isel(at)
    for key, variable in dataset.data_vars.items():  # xarray may put the new dimension first
        order = dict.fromkeys("point" if dim in at else dim for dim in variable.dims)
        points[key] = points[key].transpose(*order)
    return "near", ",".join(f"{d}={','.join(map(str, points[d].values))}" for d in at), points


def as_in_maps(dataset):
    """Time comes first, and y and x last."""
    if dataset.attrs.get("is_ordered"):
        return dataset
    ordered = dataset.copy()
    for name, variable in dataset.data_vars.items():
        last = [dim for dim in ("lat", "y", "lon") if dim in variable.dims]
        first = ["time"] * ("time" in variable.dims)
        ordered[name] = variable.transpose(*first, ..., *last * (len(last) == 2))
    return ordered


def random_step(dataset, chance):
    """An option's name and value, and what xarray makes of it."""
    steps = [by_index, by_labels, by_range, by_date_part, by_nearest, eastward]
    shapings = [by_sorting, by_order, by_units, by_units, by_calendar, by_points, by_points]
    others = ["vars", "chunks", "rename", "forecast", "forecast"]
    step = chance.choice([*steps, *steps, *shapings, *others])
    name = chance.choice(sorted(dataset.sizes) or [None])
    if name == "point" and step in [*steps, by_sorting]:
        step = by_index
    name = "lon" if step == eastward and "lon" in dataset.sizes else name
    name = "time" if step == by_date_part and "time" in dataset.sizes else name
    if step == "vars" or not name:
        return "vars", "a", dataset[["a"]]
    if step == "chunks":
        return step, f"{name}={chance.randint(1, 7)}", dataset
    if step == "rename" and "lat" in dataset.coords:
        return step, "lat=y", dataset.rename(lat="y")
    if step == "forecast" and {"time", "lead"} <= set(dataset.sizes):
        return one_run(dataset, chance)
    return (step if callable(step) else by_index)(dataset, name, chance)
