from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import emoray
from emoray.serving.failures import Unavailable
from tests.browser import check_layout_and_access, chromium, firefox
from tests.endpoint import Endpoint


@contextmanager
def visit(endpoint, path="/", dark=False):
    """Opens a page, which must ask no other host for anything, and raise no error."""
    with endpoint.listening() as url, chromium(dark) as page:
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
        page.goto(url + path)
        yield page
    assert errors == [] and all(each.startswith(url) for each in asked)


def send(page, text):
    page.get_by_label("Text").fill(text)
    page.get_by_label("Text").press("Enter")


def cells(page, table):
    return [row.locator("th, td").all_inner_texts() for row in page.locator(f"{table} tr").all()]


def percent(text):
    return pytest.approx(float(text.strip(" \n%")) / 100, abs=1e-3)


def test_with_the_keyboard_alone_the_page_gives_the_librarys_answer(model):
    (expected,) = model.classify(["so happy today"], explain=True, accuracy=0.7)
    with visit(Endpoint(model)) as page:
        expect(page.get_by_label("Accuracy wanted")).to_be_visible()
        page.keyboard.type("so happy today")
        for key in "Tab", "Tab", "ArrowUp", "ArrowUp":
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_have_text(f"Answered: {expected['labels'][0]}.")
        expect(page.locator("#confidence")).to_contain_text(f"{expected['confidence']:.1%}")
        expect(page.locator("#review")).to_contain_text("should" if expected["review"] else "no")
        assert page.locator("#unfamiliar").is_visible() == expected["unfamiliar"]
        assert page.locator("mark").first.inner_text() == "happy"
        scores, members = cells(page, "#scores"), cells(page, "#members")
        check_layout_and_access(page, dark=False)
    assert expected["scores"] == {label: percent(score) for label, score in scores}
    for (name, vote, score, credibility), own in zip(members, expected["members"], strict=True):
        assert (name, vote) == (own["name"], max(own["scores"], key=own["scores"].get))
        assert own["scores"][vote] == percent(score)
        assert own["credibility"] == percent(credibility)


def test_no_old_answer_stays_and_each_error_is_put_in_plain_words(model):
    endpoint = Endpoint(model, max_characters=50)
    first = endpoint.members[model.member_names[0]]
    with visit(endpoint) as page:
        alert, result = page.get_by_role("alert"), page.locator("#result")
        first.is_held = True
        send(page, "so happy")
        expect(page.get_by_role("status")).to_have_text("Classifying…")
        first.is_held = False
        expect(result).to_be_visible()
        page.get_by_label("Text").press("x")
        expect(result).to_be_hidden()
        first.error = Unavailable("Too many texts are waiting.")
        for text, words in (" \u200b", "Type a text"), ("a" * 51, "up to 50"), ("a", "is busy"):
            send(page, text)
            expect(alert).to_contain_text(words)
        page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()) }")
        send(page, "b")
        expect(alert).to_contain_text("cannot be reached")
        expect(result).to_be_hidden()


def test_the_page_asks_for_the_key_and_shows_labels_as_text_with_thresholds(multi_label_model):
    model = emoray.load(multi_label_model.folder)
    names = [f"<img src=x alt={label}>_with_a_name_as_long_as_an_intent" for label in model.labels]
    model.manifest.labels = model.builder_for(True).labels[:] = names
    with visit(Endpoint(model, key="sésame"), dark=True) as page:
        send(page, "happy and livid")
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.get_by_label("API key").fill("sésame")
        page.get_by_role("button", name="Classify").click()
        expect(page.locator("#rule")).to_contain_text("own threshold")
        needed = {label: percent(bar.split("needs")[1]) for label, bar in cells(page, "#scores")}
        assert needed == dict(zip(names, model.ensemble.thresholds, strict=True))
        assert page.locator("img").count() == 0
        check_layout_and_access(page, dark=True)

        model.ensemble.thresholds[:] = 1
        send(page, "the train")
        expect(page.locator("#rule")).to_contain_text("no label is chosen")


def test_every_example_in_the_docs_gets_an_answer_with_the_key(multi_label_model):
    with visit(Endpoint(multi_label_model, key="sesame"), "/docs") as page:
        page.get_by_label("API key").fill("sesame")
        page.get_by_role("button", name="Show the docs").click()
        expect(page.locator(".opblock-post")).to_have_count(2)
        for route in page.locator(".opblock-post").all():
            route.locator(".opblock-summary-path").click()
            route.get_by_role("button", name="Try it out").click()
            route.get_by_role("button", name="Execute").click()
            expect(route.locator(".live-responses-table")).to_contain_text("sadness")


@pytest.mark.slow
@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_in_firefox_with_the_keyboard_alone(multi_label_model, dark):
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    [expected] = multi_label_model.classify(["so happy today"])
    with Endpoint(multi_label_model).listening() as url, firefox(dark) as page:
        page.get(url)
        WebDriverWait(page, 30).until(
            lambda _: page.switch_to.active_element.tag_name == "textarea"
        )
        page.switch_to.active_element.send_keys("so happy today", Keys.ENTER)
        answer = WebDriverWait(page, 30).until(lambda _: page.find_element("id", "answer").text)
        assert answer == (", ".join(expected["labels"]) or "No label")
        check_layout_and_access(page, dark)
