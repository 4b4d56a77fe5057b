"""Draws the comparison with the peers, and the sweeps."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from results import Result, Row
from stores import LAYOUTS

COLOURS = {"zarrfs": "#0072B2", "tensorstore": "#E69F00", "zarr": "#999999", "dask": "#CC79A7"}
NAMES = {"tensorstore": "TensorStore", "zarr": "zarr-python", "dask": "xarray with Dask, direct"}


def save(figure: Figure, path: Path) -> None:
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def error_bars(results: list[Result]) -> list[list[float]]:
    """From each median down to its fastest run, and up to its slowest."""
    return [[abs(result.range[end] - result.seconds) for result in results] for end in (0, 1)]


def draw_comparison(rows: list[Row], path: Path) -> None:
    rows = [row for row in rows if row.store in LAYOUTS]
    jobs = [job for job in ["scan", "Dask scan", "240 steps"] if any(r.job == job for r in rows)]
    if not jobs:
        return
    figure = Figure((4 * len(jobs), 3.5), layout="constrained")
    for axes, job in zip(figure.subplots(1, len(jobs), squeeze=False)[0], jobs, strict=True):
        chosen = [row for row in rows if row.job == job]
        results = [{"zarrfs": row.ours, **row.others} for row in chosen]
        names = [name for name in COLOURS if name in results[0]]
        for n, name in enumerate(names):
            places = [i + (n - (len(names) - 1) / 2) * 0.27 for i in range(len(chosen))]
            medians = [result[name] for result in results]
            seconds = [median.seconds for median in medians]
            style: dict[str, Any] = {"color": COLOURS[name], "label": NAMES.get(name, name)}
            bars = axes.bar(places, seconds, 0.27, yerr=error_bars(medians), capsize=2, **style)
            axes.bar_label(bars, [f"{value:.1f}" for value in seconds], fontsize=8)
        axes.set_xticks(range(len(chosen)), [row.store for row in chosen])
        axes.set(title=job, ylabel="seconds: median and range")
        axes.margins(y=0.35)
        axes.legend(fontsize=8, loc="upper left")
    save(figure, path)


def draw_sweeps(rows: list[Row], path: Path) -> None:
    if not any(row.job.startswith("chunk size") for row in rows):
        return
    figure = Figure((9, 3.5), layout="constrained")
    for axes, swept in zip(figure.subplots(1, 2), ["chunk size", "request size"], strict=True):
        chosen = [row for row in rows if row.job.startswith(swept)]
        sizes = [int(row.job.split()[-1]) for row in chosen]
        for store in dict.fromkeys(row.store for row in chosen):
            points = {n: r.ours for n, r in zip(sizes, chosen, strict=True) if r.store == store}
            seconds = [median.seconds for median in points.values()]
            ranges = error_bars([*points.values()])
            axes.errorbar([*points], seconds, ranges, fmt="o-", capsize=2, label=store)
        axes.set(xscale="log", xlabel=f"{swept}, MiB", ylabel="seconds: median and range")
        axes.set_yscale("log")
        axes.set_ylim(0.5, 100)
        axes.set_yticks(ticks := [0.5, 1, 2, 5, 10, 20, 50, 100], map(str, ticks))
        axes.set_xticks(sizes, map(str, sizes))
        axes.minorticks_off()
        axes.legend()
    save(figure, path)
