"""GRIB messages by ecCodes, and archives of them that are shaped like GFS's, with their indexes."""

import datetime
import json
import struct

import numpy as np

FIRST_RUN = datetime.datetime(2024, 2, 28, 12)
SIX_HOURS = datetime.timedelta(hours=6)
ON_LEVELS = {"t": "TMP", "u": "UGRD", "v": "VGRD", "r": "RH", "gh": "HGT", "q": "SPFH"}
PRESSURES = range(250, 1001, 50)


def grid_keys(rows, columns):
    return {
        "Ni": columns,
        "Nj": rows,
        "latitudeOfFirstGridPointInDegrees": 90,
        "latitudeOfLastGridPointInDegrees": -90,
        "longitudeOfFirstGridPointInDegrees": 0,
        "longitudeOfLastGridPointInDegrees": 360 - 360 / columns,
        "iDirectionIncrementInDegrees": 360 / columns,
        "jDirectionIncrementInDegrees": 180 / (rows - 1),
    }


def encode(values, sample="GRIB2", **keys):
    import eccodes

    handle = eccodes.codes_grib_new_from_samples(sample)
    for key, value in {"bitsPerValue": 16, **keys}.items():
        eccodes.codes_set(handle, key, value)
    if np.isnan(values).any():
        eccodes.codes_set(handle, "bitmapPresent", 1)
    eccodes.codes_set_values(handle, np.nan_to_num(values, nan=9999).ravel())
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


def section_at(message, number):
    at = 16
    while message[at + 4] != number:
        at += int.from_bytes(message[at : at + 4], "big")
    return at


class Archive:
    """Each message is a template with other times and another reference value, which is quick."""

    def __init__(self, folder, runs=4, leads=range(0, 60, 3), shape=(19, 36), levels=PRESSURES):
        self.folder, self.leads = folder, list(leads)
        self.runs = [FIRST_RUN + n * SIX_HOURS for n in range(runs)]
        self.pattern = np.random.default_rng(0).integers(0, 200, shape).astype("f8")
        self.pattern[0, :2] = 0, 255
        keys = {"centre": 7, **grid_keys(*shape)}
        rain = {"productDefinitionTemplateNumber": 8, "parameterCategory": 1, "parameterNumber": 8}
        rain |= {"typeOfStatisticalProcessing": 1, "typeOfFirstFixedSurface": 1}
        isobaric = {"typeOfLevel": "isobaricInhPa"}
        self.fields = [
            (short, name, level, {"shortName": short, **isobaric, "level": level})
            for level in levels
            for short, name in ON_LEVELS.items()
        ]
        self.fields += [
            ("2t", "TMP", "2 m above ground", {"shortName": "2t"}),
            ("sp", "PRES", "surface", {"shortName": "sp"}),
            ("tp", "APCP", "surface", rain),
            ("tp", "APCP", "surface", rain),
        ]
        self.templates = [encode(self.pattern, **keys, **each[3]) for each in self.fields]

    def start_of(self, field, lead):
        """The last two are rain: of up to six hours, and since the start of the run."""
        return {1: 0, 2: (lead - 1) // 6 * 6}.get(len(self.fields) - field, lead)

    def offset_of(self, field, run, lead):
        return (field * 31 + run * 1000 + lead) * 2 + self.start_of(field, lead)

    def values(self, field, run, lead):
        is_absent = lead == 0 and self.fields[field][0] == "tp"
        return self.pattern + (np.nan if is_absent else self.offset_of(field, run, lead))

    def message(self, field, run, lead):
        message, date = bytearray(self.templates[field]), self.runs[run]
        product, start = section_at(message, 4), self.start_of(field, lead)
        struct.pack_into(">H5B", message, section_at(message, 1) + 12, *date.timetuple()[:6])
        struct.pack_into(">BI", message, product + 17, 1, start)
        if self.fields[field][0] == "tp":
            end = date + datetime.timedelta(hours=lead)
            struct.pack_into(">H5B", message, product + 34, *end.timetuple()[:6])
            struct.pack_into(">BI", message, product + 48, 1, lead - start)
        offset = self.offset_of(field, run, lead)
        struct.pack_into(">f", message, section_at(message, 5) + 11, offset)
        return bytes(message)

    def line(self, index, number, field, run, lead, offset):
        short, name, level, _ = self.fields[field]
        date, start = self.runs[run], self.start_of(field, lead)
        if index == "index":
            line = {"date": f"{date:%Y%m%d}", "time": f"{date:%H%M}", "step": str(lead)}
            line |= {"levtype": "pl", "levelist": str(level)} if level in PRESSURES else {}
            length = len(self.templates[field])
            return json.dumps(line | {"param": short, "_offset": offset, "_length": length})
        period = f"{start}-{lead} hour acc fcst" if short == "tp" else f"{lead} hour fcst"
        place = f"{level} mb" if level in PRESSURES else level
        return f"{number}:{offset}:d={date:%Y%m%d%H}:{name}:{place}:{period if lead else 'anl'}:"

    def path(self, run, lead):
        return self.folder / f"gfs.{self.runs[run]:%Y%m%d/%H}/gfs.f{lead:03}.grib2"

    def write_file(self, run, lead, index, order=None):
        path, content, lines = self.path(run, lead), b"", []
        for field in order or range(len(self.fields)):
            if lead > 0 or self.fields[field][0] != "tp":
                lines.append(self.line(index, len(lines) + 1, field, run, lead, len(content)))
                content += self.message(field, run, lead)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if index:
            suffix = ".index" if index == "index" else ".grib2.idx"
            path.with_suffix(suffix).write_text("\n".join(lines) + "\n")

    def write(self, index):
        """The index is "idx", "index" or None."""
        for run in range(len(self.runs)):
            for lead in self.leads:
                self.write_file(run, lead, index)
        return self


DATED = "gfs.{time:%Y%m%d/%H}/gfs.f{lead}.grib2"
