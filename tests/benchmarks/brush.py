"""100 moves of a brush over 10M rows, each from the change to the next drawn frame, beside Mosaic."""

from functools import partial

from tests.benchmarks.boards import NEXT_FRAME, UNPACED_FRAMES, check_counts, mosaic_site, opened, our_site
from tests.benchmarks.measure import Measurement, median, percentile, turns
from tests.support.histograms import BINS, CHARTS

MOVES = 100
_DRAG = f"""async (brushes) => {{
  await board.shown;
  await window.dashlake?.ready;
  await window.dashlake?.idle();
  const times = [];
  for (const brush of brushes) {{
    await new Promise((resolve) => setTimeout(resolve, 20));
    const start = performance.now();
    await board.brush(...brush);
    await {NEXT_FRAME};
    times.push(performance.now() - start);
  }}
  return times;
}}"""


def brushes():
    """A brush that slides along the delays and then widens, so that no position repeats."""
    _, first, step = CHARTS["delay"]
    spans = [(start, start + width) for width in range(3, BINS) for start in range(BINS - width)]
    return [["delay", first + low * step, first + high * step] for low, high in spans[:MOVES]]


def drag(site):
    with opened(site, 0.04, UNPACED_FRAMES) as (page, _):
        times = page.evaluate(_DRAG, brushes())
        check_counts(page, site, brushes()[-1])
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
