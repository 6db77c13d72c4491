"""100 moves of a brush over 10M rows, each from the mouse event to the next drawn frame, beside Mosaic."""

from functools import partial

from tests.benchmarks.boards import PAGES, UNPACED_FRAMES, check_counts, mosaic_site, opened, our_site
from tests.benchmarks.measure import Measurement, median, percentile, turns
from tests.support.histograms import BINS, CHARTS

MOVES, DRAGS = 100, 5
BRUSHED = "delay"


def drag(site):
    """Drags with the mouse, one bin a move, from the right to the left edge. Each starts one bin further
    to the right, so that no position repeats."""
    _, first, step = CHARTS[BRUSHED]
    times = []
    with opened(site, 0.04, UNPACED_FRAMES) as (page, _):
        page.evaluate((PAGES / "moves.js").read_text() + ";null")
        xs, y = page.evaluate(
            "(names) => moves.start(...names)", [BRUSHED, sorted(CHARTS.keys() - {BRUSHED})]
        )
        assert len(xs) == BINS
        for anchor in range(BINS - DRAGS, BINS):
            page.mouse.move(xs[anchor], y)
            page.mouse.down()
            for end in range(anchor - 1, -1, -1)[: MOVES - len(times)]:
                page.evaluate("moves.expect()")
                page.mouse.move(xs[end], y)
                times.append(page.evaluate("moves.done"))
            page.mouse.up()
            check_counts(page, site, (BRUSHED, first + end * step, first + anchor * step))
    return times


def run(repeats, scale):
    rows = int(10_000_000 * scale)
    drags = turns(
        repeats, {"ours": partial(drag, our_site(rows)), "Mosaic": partial(drag, mosaic_site(rows))}
    )

    def of(figure):
        return [[figure(times) for times in side] for side in drags.values()]

    return [
        Measurement("first move", "ms", *of(lambda times: times[0]), "Mosaic", at_least=10),
        Measurement("median move", "ms", *of(lambda times: median(times[1:])), "Mosaic", at_least=2),
        Measurement(
            "95th percentile", "ms", *of(lambda times: percentile(times[1:], 0.95)), "Mosaic", at_least=2
        ),
    ]
