import pytest

from tests.app.browser import assert_accessible
from tests.studies import write_study

CREATE_MAP = """async () => {
  const { CityMap } = await import("/static/city-map.js");
  const { postJson } = await import("/static/requests.js");
  const container = document.querySelector("main").appendChild(document.createElement("div"));
  Object.assign(container.style, { position: "fixed", top: "100px", left: "100px", width: "600px", height: "400px" });
  window.map = new CityMap(container);
  map.setGeometry(await postJson("/map?study=study"));
  map.addEventListener("map-click", ({ detail }) => (window.clickedPoint = detail.point));
}"""


def test_an_intersection_stays_under_the_pointer_through_drag_and_zoom(page, root):
    write_study(root / "study")
    page.goto("/")
    page.evaluate(CREATE_MAP)
    expected_point = page.evaluate("map.geometry.intersections.find(({ name }) => name === 'B2').point")

    def locate_label():
        return page.evaluate("""() => {
          const label = [...document.querySelectorAll(".map-labels text")].find((text) => text.textContent === "B2");
          const box = label.getBoundingClientRect();
          return [box.x + box.width / 2, box.y + box.height / 2];
        }""")

    x, y = locate_label()
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 50, y + 30, steps=2)
    page.mouse.up()
    page.mouse.wheel(0, -200)
    assert locate_label() == pytest.approx([x + 50, y + 30], abs=2)
    page.keyboard.press("ArrowRight")
    assert locate_label() == pytest.approx([x - 10, y + 30], abs=2)
    page.mouse.click(x - 10, y + 30)
    assert page.evaluate("clickedPoint") == pytest.approx(expected_point, abs=2 * page.evaluate("map.unit"))
    page.keyboard.press("0")
    assert locate_label() == pytest.approx([x, y], abs=2)
    assert_accessible(page)
