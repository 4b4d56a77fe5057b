"""Values as real data has them: packed, with dry days, gaps and valid ranges."""

import itertools
import math

import numpy as np

PACKINGS = [(0.5, 0), (0.25, 270), (-0.5, 100), (0.1, 0), (0.01, 273.15), (0.002, 280)]
# Marks that someone might choose, and that nobody else would know for marks.
PRIVATE_MARKS = [-77, 201]


def customary_marks(dtype):
    if dtype.kind == "f":
        return [-9999.0, -999.0, 1e20, float(np.finfo("f4").min), np.nan]
    if dtype.kind == "u":
        return [int(np.iinfo(dtype).max)] * 2
    return [int(np.iinfo(dtype).min)] + [-9999, -32767] * (dtype.itemsize > 1)


class Values:
    """Fills in a draw's `stored` and `values`. The last row has no gaps, so a step has a mean."""

    def __init__(self, draw, types):
        self.draw, self.dtype = draw, np.dtype(draw.choose("type", types))
        self.is_real, self.marks = self.dtype.kind == "f", []
        self.is_packed = not self.is_real and draw.maybe("packed")
        if self.is_packed:
            draw.scale, draw.offset = draw.choose("packing", PACKINGS)
            draw.attributes["scale_factor"] = draw.scale
            draw.attributes |= {"add_offset": draw.offset} if draw.offset else {}
        if self.dtype.kind != "u":
            self.least = draw.choose("least", [10, 10, -60])
        else:  # across the end of the signed type
            self.least = {1: 2**7 - 40, 2: 2**15 - 40}.get(self.dtype.itemsize, 10)
        numbers = np.random.default_rng(draw.random.getrandbits(32))
        stored = numbers.integers(self.least, self.least + 80, draw.shape)
        stored[np.isin(stored, [0, -1])] = 1  # which may become marks
        draw.stored = stored.astype(self.dtype)
        draw.values = draw.unpacked(draw.stored)
        draw.is_outlier = np.zeros(draw.shape, bool)
        self.is_free = np.ones(draw.shape, bool)
        self.is_free[:, -1] = False

    def put(self, where, stored, is_gap=False):
        self.draw.stored[where], self.is_free[where] = stored, False
        self.draw.values[where] = np.nan if is_gap else self.draw.unpacked(stored)

    def take_chunk(self):
        """The slices of a chunk that is still free, or None."""
        sizes = zip(self.draw.shape, self.draw.chunks, strict=True)
        slices = [[slice(at, at + size) for at in range(0, n, size)] for n, size in sizes]
        free = [chunk for chunk in itertools.product(*slices) if self.is_free[chunk].all()]
        return self.draw.random.choice(free) if free else None

    def spread(self, stored, is_gap):
        """Over a whole chunk and one late cell of each step, as far as they are free."""
        if chunk := self.take_chunk():
            self.put(chunk, stored, is_gap)
        for step, is_free in enumerate(self.is_free):
            if len(cells := np.argwhere(is_free)[-3:]):
                self.put((step, *cells[self.draw.random.randrange(len(cells))]), stored, is_gap)

    def draw_mark(self):
        private = PRIVATE_MARKS[self.dtype.kind == "u"]
        return self.draw.choose("mark", [*customary_marks(self.dtype) * 2, 0, 0, private])

    def add_gaps(self, *marks):
        self.marks += marks
        for mark in marks:
            self.spread(mark, is_gap=True)

    def add_nans(self):
        if self.is_real and self.draw.maybe("NaN"):
            self.add_gaps(np.nan)

    def add_zeros(self):
        if 0 not in self.marks and self.draw.choose("zeros", [False, True, True]):
            self.spread(0, is_gap=False)

    def add_saturation(self):
        """A white pixel has its type's greatest value, which is also netCDF's default fill."""
        if self.dtype.kind == "u" and self.dtype.itemsize < 4:
            most = np.iinfo(self.dtype).max
            if most not in self.marks and self.draw.maybe("saturated"):
                self.put((0, -1, 0), most)

    def add_range(self):
        """Comes after the data that it must hold. Returns whether there is a range."""
        draw = self.draw
        ways = [None] * 5 + ["stored", "stored", "one end"]
        ways += ["unpacked", "packed, as reals", "physical limits"] * 2 * self.is_packed
        way = draw.choose("range", ways + ["leftover", "leftover", "of a byte"] * self.is_real)
        if not way:
            return False
        ends = self.draw_ends(way)
        if way == "one end":
            draw.attributes["valid_max"] = ends[1]
        elif draw.maybe("pair"):
            draw.attributes["valid_range"] = ends
        else:
            draw.attributes |= {"valid_min": ends[0], "valid_max": ends[1]}
        draw.choices["ends"] = ends
        return True

    def draw_ends(self, way):
        draw = self.draw
        if way == "leftover":  # of the integers that these reals were unpacked from
            ends = draw.choose("ends", [[-32767, 32767], [0, 65535], [7500, 65535], [-128, 127]])
            self.put((0, -1, -1), -50 if ends[0] >= 0 else 40000)
            return ends
        if way == "physical limits":  # far wider than the data, or than the packing can hold
            least, most = np.nanmin(draw.values), np.nanmax(draw.values)
            return [math.floor(least) - 100.0, math.ceil(most) + 100.0]
        ends = [min(self.least, int(draw.stored[~np.isnan(draw.values)].min())), self.least + 79]
        if way == "of a byte":
            ends = [-128, 127]
        self.spread(ends[1] + 21, is_gap=True)
        draw.is_outlier = draw.stored == ends[1] + 21
        if way == "unpacked":
            return sorted(round(float(end), 6) for end in draw.unpacked(ends))
        return [float(end) for end in ends] if way == "packed, as reals" else ends

    def finish(self, may_saturate=True):
        self.add_zeros()
        if not self.add_range() and may_saturate:
            self.add_saturation()
