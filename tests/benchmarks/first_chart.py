"""Three cross-filtered histograms of 10M rows on a cold visit, beside Mosaic on the same Parquet file."""

from functools import partial

from tests.benchmarks.boards import figures, mosaic_site, our_site, visit
from tests.benchmarks.measure import Measurement, turns


def run(repeats, scale):
    rows = int(10_000_000 * scale)
    sites = {"ours": our_site(rows), "Mosaic": mosaic_site(rows)}
    far, near = (
        turns(repeats, {name: partial(visit, site, delay) for name, site in sites.items()})
        for delay in (0.04, 0)
    )
    return [
        Measurement("first chart, 40 ms", "ms", *figures(far, "first_chart"), "Mosaic", at_least=20),
        Measurement("interactive, 40 ms", "ms", *figures(far, "interactive"), "Mosaic", at_least=4),
        Measurement("first chart, 0 ms", "ms", *figures(near, "first_chart"), "Mosaic"),
        Measurement("interactive, 0 ms", "ms", *figures(near, "interactive"), "Mosaic"),
        Measurement("data bytes", "bytes", *figures(far, "data_bytes"), "Mosaic", at_least=100),
        Measurement("runtime bytes, gzipped", "bytes", *figures(far, "runtime_bytes"), "Mosaic"),
        Measurement("requests", "requests", *figures(far, "requests"), "Mosaic"),
        Measurement("build, with Spark's start", "s", [sites["ours"].build_seconds]),
    ]
