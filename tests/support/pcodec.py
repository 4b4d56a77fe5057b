"""A small encoder for pcodec's standalone format 4.1. It is right, and compresses poorly."""

import itertools

import numpy as np

TYPES = ["", "u4", "u8", "i4", "i8", "f4", "f8", "u2", "i2", "f2", "u1", "i1"]
MODES = ["classic", "int_mult", "float_mult", "float_quant", "dict"]
DELTAS = ["none", "consecutive", "lookback", "conv1"]
BATCH, TABLE_LOG, WEIGHTS = 256, 5, [13, 9, 6, 3, 1]
WINDOW_LOG, QUANTIZATION, BIAS, FILTER = 4, 3, -5, [-8, 16]


class Bits:
    def __init__(self):
        self.bytes, self.value, self.count = bytearray(), 0, 0

    def put(self, value, width):
        self.value |= int(value) % (1 << width) << self.count
        whole, self.count = divmod(self.count + width, 8)
        self.bytes += (self.value % (1 << 8 * whole)).to_bytes(whole, "little")
        self.value >>= 8 * whole

    def align(self):
        self.put(0, -self.count % 8)


def ordered(values):
    """Unsigned integers in the order of the numbers."""
    width, kind = 8 * values.itemsize, values.dtype.kind
    top, bits = 1 << width - 1, values.view(f"u{values.itemsize}").tolist()
    if kind == "f":
        return [~bit % (2 * top) if bit & top else bit | top for bit in bits]
    return [bit ^ top * (kind == "i") for bit in bits]


def split(values, mode, parameter, out):
    """Writes the mode, and returns its latents, each with its width."""
    width, latents = 8 * values.itemsize, ordered(values)
    top = 1 << width - 1
    out.put(MODES.index(mode), 4)
    if mode == "classic":
        return [(latents, width)]
    if mode == "dict":
        entries = list(dict.fromkeys(latents))
        out.put(len(entries), 25)
        out.align()
        for entry in entries:
            out.put(entry, width)
        return [([entries.index(latent) for latent in latents], 32)]
    if mode == "int_mult":
        out.put(parameter, width)
        pairs = [divmod(latent, parameter) for latent in latents]
    elif mode == "float_quant":
        out.put(parameter, 8)
        pairs = [(x >> parameter, (x if x >= top else ~x) % (1 << parameter)) for x in latents]
    else:
        base = np.array([parameter], values.dtype)
        out.put(ordered(base)[0], width)
        factors = np.nan_to_num(np.round(values / base), posinf=0, neginf=0).clip(-2000, 2000) + 0
        products = factors.astype(values.dtype) * base  # numpy 1 has widened the factors
        near = zip(factors.astype(int).tolist(), ordered(products), latents, strict=True)
        pairs = [(top + n - (n < 0), (x - product + top) % (2 * top)) for n, product, x in near]
    return [(list(column), width) for column in zip(*pairs, strict=True)]


def difference(latents, width, delta, order, lookbacks):
    """The state that the page begins with, and what follows."""
    state, count = [], len(latents)
    if delta == "consecutive":
        for _ in range(order):
            state.append(latents[0] if latents else 0)
            latents = [b - a for a, b in itertools.pairwise(latents)]
    else:
        state = (latents + [0] * order)[:order]

        def prediction(i):
            if delta == "lookback":
                return latents[i - back] if (back := lookbacks[i - order]) <= i else 0
            return (
                max(BIAS + FILTER[0] * latents[i - 2] + FILTER[1] * latents[i - 1], 0)
                >> QUANTIZATION
            )

        latents = [latents[i] - prediction(i) for i in range(order, count)]
    return state, [(latent + (1 << width - 1)) % (1 << width) for latent in latents]


class Coded:
    """One latent, in up to five bins of equal count."""

    def __init__(self, state, latents, width):
        self.state, self.width, distinct = state, width, sorted(set(latents))
        self.log, self.weights = (
            (TABLE_LOG, WEIGHTS) if len(distinct) >= 5 else (0, [1] * bool(latents))
        )
        count = len(self.weights)
        parts = [
            distinct[n * len(distinct) // count : (n + 1) * len(distinct) // count]
            for n in range(count)
        ]
        self.bins = [(part[0], (part[-1] - part[0]).bit_length()) for part in parts]
        bin_of = {latent: n for n, part in enumerate(parts) for latent in part}
        self.offsets = [(x - self.bins[bin_of[x]][0], self.bins[bin_of[x]][1]) for x in latents]
        self.code([bin_of[latent] for latent in latents])

    def code(self, symbols):
        """tANS is written backwards."""
        size = 1 << self.log
        spread = [symbol for symbol, weight in enumerate(self.weights) for _ in range(weight)]
        table = sorted((step * (3 * size // 5 | 1) % size, s) for step, s in enumerate(spread))
        self.states, self.codes = [0] * 4, [None] * len(symbols)
        for i, symbol in reversed(list(enumerate(symbols))):
            state, weight, shift = self.states[i % 4] + size, self.weights[symbol], 0
            while state >> shift >= 2 * weight:
                shift += 1
            self.codes[i] = state, shift
            self.states[i % 4] = [at for at, s in table if s == symbol][(state >> shift) - weight]

    def put_bins(self, out):
        out.put(self.log, 4)
        out.put(len(self.bins), 15)
        for weight, (lower, offset_bits) in zip(self.weights, self.bins, strict=True):
            out.put(weight - 1, self.log)
            out.put(lower, self.width)
            out.put(offset_bits, self.width.bit_length())


def put_delta(out, delta, order):
    out.put(DELTAS.index(delta), 4)
    fields = {
        "none": [],
        "consecutive": [(order, 3), (1, 1)],
        "lookback": [(WINDOW_LOG - 1, 5), (order.bit_length() - 1, 4), (0, 1)],
        "conv1": [(QUANTIZATION, 5), (BIAS + (1 << 63), 64), (1, 5)]
        + [(weight + (1 << 31), 32) for weight in FILTER],
    }
    for field in fields[delta]:
        out.put(*field)


def put_chunk(out, values, mode, parameter, delta, order):
    out.put(TYPES.index(values.dtype.str[1:]), 8)
    out.put(len(values) - 1, 24)
    columns = split(values, mode, parameter, out)
    put_delta(out, delta, order)
    lookbacks = [1 + i * 7 % (1 << WINDOW_LOG) for i in range(len(values) - order)]
    coded = [Coded([], lookbacks, 32)] if delta == "lookback" else []
    for n, (latents, width) in enumerate(columns):
        has_delta = delta == "consecutive" or (delta != "none" and n == 0)
        parts = difference(latents, width, delta, order, lookbacks) if has_delta else ([], latents)
        coded.append(Coded(*parts, width))
    for latent in coded:
        latent.put_bins(out)
    out.align()
    for latent in coded:
        for field in [(x, latent.width) for x in latent.state] + [
            (x, latent.log) for x in latent.states
        ]:
            out.put(*field)
    out.align()
    for start, latent in itertools.product(range(0, len(values), BATCH), coded):
        for field in latent.codes[start : start + BATCH] + latent.offsets[start : start + BATCH]:
            out.put(*field)
    out.align()


def encode(values, mode="classic", parameter=None, delta="none", order=2, per_chunk=700):
    """`order` is that of consecutive differences, or the latents that lookbacks start with."""
    out = Bits()
    for field in (int.from_bytes(b"pco!", "little"), 32), (3, 8), (0, 8), (0, 8), (4, 8), (1, 8):
        out.put(*field)
    for start in range(0, values.size, per_chunk):
        put_chunk(out, values.ravel()[start : start + per_chunk], mode, parameter, delta, order)
    return bytes(out.bytes) + b"\0"
