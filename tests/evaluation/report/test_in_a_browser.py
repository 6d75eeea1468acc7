import pytest

from emoray.evaluation.report.rendering import render_page
from tests.browser import check_layout_and_access, chromium, firefox
from tests.evaluation.runs import make_dataset, make_run

LABELS = [f"a_label_with_a_name_as_long_as_an_intent_{n}" for n in range(19)] + ["חשבונית", "فرح"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    dataset = make_dataset(labels=LABELS)
    dataset.test.texts[:] = [
        f"{n} مرحبا بالعالم " * 30 + "x" * 90 for n in range(len(dataset.test))
    ]
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(render_page(make_run(dataset).report()), "utf-8")
    return file


@pytest.mark.parametrize(
    "dark", [pytest.param(False, marks=pytest.mark.slow), True], ids=["light", "dark"]
)
def test_it_can_be_read_on_a_phone_in_either_theme_and_by_keyboard(file, dark):
    with chromium(dark) as page:
        page.goto(file.as_uri())
        check_layout_and_access(page, dark)
        assert page.locator(".answers").bounding_box()["height"] < 600

        page.set_viewport_size({"width": 390, "height": 800})
        for cell in "#labels td.lead", "#mistakes td:last-child", "#ranking td.lead":
            box = page.locator(cell).first.bounding_box()
            assert box["x"] + box["width"] <= 390
        colours = [
            page.locator(place).first.evaluate(f"node => getComputedStyle(node).{name}")
            for place, name in (("svg text", "fill"), ("body", "color"))
        ]
        assert colours[0] == colours[1]

        page.locator("#labels summary").press("Enter")
        assert page.locator("#labels table.names tbody tr:visible").count() == len(LABELS)


@pytest.mark.slow
@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_in_firefox(file, dark):
    with firefox(dark) as page:
        page.get(file.as_uri())
        check_layout_and_access(page, dark)
        page.find_element("css selector", "#labels summary").send_keys(" ")
        rows = page.find_elements("css selector", "#labels table.names tbody tr")
        assert [row.is_displayed() for row in rows] == [True] * len(LABELS)
