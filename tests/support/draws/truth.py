"""What a user has before any writer sees it."""

import random
from typing import NamedTuple

import numpy as np


class Variable(NamedTuple):
    dims: list
    values: np.ndarray
    attributes: dict


class Draw:
    """A variable `v` of some steps on a horizontal grid, and the choices that led to it."""

    def __init__(self, seed, folder):
        self.random, self.choices = random.Random(seed), {}
        self.settled = {}  # the choices that a writer leaves no room for
        self.folder, self.path = folder, folder / "v.zarr"
        self.shape = self.random.randint(2, 4), *self.random.sample(range(3, 7), 2)
        self.chunks = 1, 2, 2

        # The truth. `values` has steps, rows and columns, and NaN for the gaps. Where the writer
        # is not told of something, it is None.
        self.values = self.y = self.x = self.epsg = self.is_in_degrees = None
        self.dates = self.bounds = self.calendar = None

        # What the writer is handed. `stored` is shaped like `values`, and `order` transposes it.
        self.stored, self.dims, self.order = None, ["time", "y", "x"], (0, 1, 2)
        self.coordinates, self.attributes, self.group_attributes = {}, {}, {}
        self.scale, self.offset = 1, 0
        self.is_outlier = None  # the gaps that only the valid range marks

    def __repr__(self):
        return repr(self.choices)

    def choose(self, name, options):
        self.choices[name] = self.settled.get(name, self.random.choice(options))
        return self.choices[name]

    def maybe(self, name):
        return self.choose(name, [False, True])

    def in_order(self, items):
        return [items[d] for d in self.order]

    def variable(self):
        values = self.stored.transpose(self.order).copy()
        return Variable(self.in_order(self.dims), values, self.attributes)

    def unpacked(self, stored):
        return np.asarray(stored, "f8") * self.scale + self.offset

    def cut(self):
        """The folder to read in. Some lack the first row and column, which moves the corner."""
        if not self.choose("cut", [False, False, False, True]):
            return ""
        self.values, self.y, self.x = self.values[:, 1:, 1:], self.y[1:], self.x[1:]
        return f"isel/{self.dims[-2]}=1..,{self.dims[-1]}=1../"
