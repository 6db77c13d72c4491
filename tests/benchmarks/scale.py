"""The histograms of `first-chart` on 100M rows, beside the same on 10M."""

from functools import partial

from tests.benchmarks.boards import figures, our_site, visit
from tests.benchmarks.measure import Measurement, turns


def run(repeats, scale):
    large, small = our_site(int(100_000_000 * scale)), our_site(int(10_000_000 * scale))
    visits = turns(repeats, {"large": partial(visit, large, 0.04), "small": partial(visit, small, 0.04)})
    peer = "a tenth of the rows"
    return [
        Measurement("first chart", "ms", *figures(visits, "first_chart"), peer, at_most=1.2),
        Measurement("interactive", "ms", *figures(visits, "interactive"), peer, at_most=1.2),
        Measurement("memory", "bytes", *figures(visits, "memory_bytes"), peer, at_most=1.2),
        Measurement("data bytes", "bytes", *figures(visits, "data_bytes"), peer),
        Measurement("build, with Spark's start", "s", [large.build_seconds], [small.build_seconds], peer),
    ]
