from html.parser import HTMLParser

import matplotlib
import pytest
import yaml

from emoray.evaluation.report import plots
from emoray.evaluation.report.rendering import SECTIONS, render_card, render_page
from emoray.tasks import MULTI_LABEL
from tests.evaluation.runs import make_baseline, make_dataset, make_run, make_trial

MARKUP = "<script>alert(1)</script>"
LABELS = ['"><img src=x>', "a|b_c *d*", "喜び"]
MEMBERS = [r"_$\nope$", "<i>模型</i>"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append((self.lasttag, text))


@pytest.fixture(scope="module")
def report():
    dataset = make_dataset(MULTI_LABEL, labels=LABELS)
    dataset.test.texts[:] = [f"private {MARKUP} {row % 50}" for row in range(len(dataset.test))]
    dataset.notes.append("Skipped the row 'private note'.")
    trials = [
        make_trial(MEMBERS[0], 0),
        make_trial(MEMBERS[0], 1, winner=True),
        make_trial(MEMBERS[0], 2, curve=[], steps=5, score=None, stopped_early=True),
        make_trial(MEMBERS[1], 0, values={"class_weights": "focal"}),
    ]
    run = make_run(dataset, (0.5, 0.4), names=MEMBERS)
    return run.report(all_subsets=True, baselines=[make_baseline(dataset)], trials=trials)


@pytest.fixture(scope="module")
def page(report):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        return Page(render_page(report))


def test_every_section_is_there(page):
    names = {section.name for section in SECTIONS} - {"guesses"}
    assert {("id", name) for name in names} <= set(page.attributes)
    assert any("65 of the" in text for _, text in page.texts)


def test_the_page_needs_nothing_from_outside(page):
    assert not page.tags & {"script", "link", "img", "iframe"}
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert links
    assert all(link.startswith("#") for link in links)


def test_texts_and_names_stay_text_in_tables_and_plots(page):
    assert any(MARKUP in text for _, text in page.texts)
    assert {("bdi", label) for label in LABELS} <= set(page.texts)
    assert {("text", member) for member in MEMBERS} <= set(page.texts)


def test_a_trial_is_plotted_at_its_score_and_not_at_the_peak_of_its_curve():
    _, rates = plots.trials.__wrapped__([make_trial("m0", 0, score=0.5)]).axes
    assert [list(line.get_ydata()) for line in rates.lines] == [[50]]


def test_the_card_quotes_no_text_and_keeps_names_as_text(report):
    card = render_card(report)
    assert yaml.safe_load(card.split("---")[1])["pipeline_tag"] == "text-classification"
    assert f"| macro F1 | {100 * report.chosen.scores['macro-f1'].value:.1f} |" in card
    assert "private" not in card
    assert r"| a\|b_c \*d\* |" in card
    assert r"\<img src=x\>" in card
