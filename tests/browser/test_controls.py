"""How controls fit their cells."""

import pytest

pytestmark = pytest.mark.browser

SCRIPT = """
DECLARE days AS DATE[2] (default = [DATE '2024-12-20', DATE '2024-12-30']);
DECLARE hours AS TIMESTAMP[2] (
  default = [TIMESTAMP '2024-12-20 10:00:00', TIMESTAMP '2024-12-30 22:30:00'], position.width = 4
);
VISUALIZE (SELECT 1 AS n) USING VALUE;
"""
SHORTFALL = """(box) => {
  const free = box.parentElement.appendChild(box.cloneNode());
  Object.assign(free.style, { position: "absolute", width: "max-content" });
  const needed = free.offsetWidth;
  free.remove();
  return Math.max(0, needed - box.offsetWidth);
}"""


def test_the_boxes_of_a_date_range_show_all_of_their_dates(open_page, serve, build_site):
    page = open_page(serve(build_site(SCRIPT)).url)
    boxes = page.locator(".dl-boxes input")
    boxes.first.wait_for()
    for width in (1280, 900, 760, 390):
        page.set_viewport_size({"width": width, "height": 700})
        assert [box.evaluate(SHORTFALL) for box in boxes.all()] == [0] * 4, width
    page.set_viewport_size({"width": 1280, "height": 700})
    assert boxes.nth(0).bounding_box()["y"] == boxes.nth(1).bounding_box()["y"]
