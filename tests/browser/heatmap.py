"""Works a drawn heatmap as a person does: it finds a cell by the labels on the screen, and not by the chart's data."""

from types import SimpleNamespace

from playwright.sync_api import expect


class Heatmap:
    def __init__(self, page, name):
        self.page = page
        self.chart = page.locator(f"#{name}-map")
        self.reading = page.locator(f"#{name}-map-reading")
        self.hover_label = self.chart.locator(".hovertext")
        self.labels = self.chart.locator(".heading")
        expect(self.chart).to_have_attribute("data-drawn", "")

    def hover(self, row, column):
        self.page.mouse.move(*self._centre(row, column), steps=2)
        expect(self.hover_label).to_be_visible()

    def click(self, row, column):
        self.hover(row, column)
        self.page.mouse.down()
        self.page.mouse.up()

    def text(self, row, column):
        """What is written in the cell, with one space between its words."""
        x, y = self._centre(row, column)
        nearest = min(_texts(self.chart.locator(".words")), key=lambda one: abs(one.x - x) + abs(one.y - y))
        return nearest.words

    def walk_to(self, row, column):
        """Tabs back into the chart from the table below it, then uses the arrow keys."""
        self.chart.locator("xpath=following::summary[1]").focus()
        self.page.keyboard.press("Shift+Tab")
        expect(self.chart).to_be_focused()
        x, y = self._centre(row, column)
        rows, columns = self._headings()
        for key in ["ArrowDown" for one in rows if one.y < y] + ["ArrowRight" for one in columns if one.x < x]:
            self.page.keyboard.press(key)

    def cut_labels(self):
        return self.labels.locator("span").evaluate_all(
            "(all) => all.filter((one) => one.scrollHeight > one.clientHeight + 2).map((one) => one.textContent)"
        )

    def cursor_is_in_sight(self):
        return self.chart.evaluate(
            """async (chart) => {
              await new Promise(requestAnimationFrame);
              const box = [...chart.querySelectorAll(".shapelayer path")].at(-1).getBoundingClientRect();
              const frame = chart.parentElement.getBoundingClientRect();
              return box.left >= frame.left && box.right <= frame.right && box.top >= 0 && box.bottom <= innerHeight;
            }"""
        )

    def _centre(self, row, column):
        self.chart.scroll_into_view_if_needed()
        rows, columns = self._headings()
        (x,), (y,) = [one.x for one in columns if one.words == column], [one.y for one in rows if one.words == row]
        return x, y

    def _headings(self):
        """Those left of the cells, and those above them."""
        cells, labels = self.chart.locator(".nsewdrag").bounding_box(), _texts(self.labels)
        return [one for one in labels if one.x < cells["x"]], [one for one in labels if one.y < cells["y"]]


def _texts(locator):
    found = locator.evaluate_all(
        """(texts) => texts.map((text) => {
          const { x, y, width, height } = text.getBoundingClientRect();
          const words = text.innerText.replace(/\\s+/g, " ").trim();
          return { words, x: x + width / 2, y: y + height / 2 };
        })"""
    )
    return [SimpleNamespace(**one) for one in found]
