"""The manual agrees with itself and with the code. Nothing here trains."""

import re

import pytest
import yaml
from typer.main import get_command

from emoray.cli.main import app
from emoray.config.language_models import PAPER_MODELS
from emoray.config.loading import load_config, preset_names
from emoray.config.schema import Recipe, RunConfig
from emoray.pipelines.planning import candidates
from tests.manual.pages import PAGES, ROOT, commands, examples, tokens

COMMANDS = get_command(app).commands
DOCS = [page for page in PAGES if page.startswith("docs/")]
every_page = pytest.mark.parametrize("page", PAGES)


def links(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def options(name):
    return {word for each in COMMANDS[name].params for word in (*each.opts, *each.secondary_opts)}


def options_in(text):
    return set(re.findall(r"(?<!\S)--[a-z-]+", text))


@every_page
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert set(DOCS) <= set(links("README.md"))


@every_page
def test_commands_parse(page):
    for _, name, *arguments in commands(page, "emoray"):
        COMMANDS[name].make_context(name, arguments)


@every_page
def test_commands_named_in_passing_exist(page):
    for span in code_spans(page):
        if named := re.match(r"emoray ([a-z]+)", span):
            assert options_in(span) <= {*options(named[1]), "--help"}, span


@every_page
def test_configs_load(page):
    for config in map(yaml.safe_load, examples(page, "yaml")):
        # Others are Ray's.
        if config.keys() & {"training", *RunConfig.model_fields}:
            load_config(config=config)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_mentioned(name):
    mentions = [text for page in DOCS for text in (*code_spans(page), *examples(page, "sh"))]
    assert options_in(" ".join(options(name))) - options_in(" ".join(mentions)) == set()


def test_every_setting_is_listed():
    settings = {*Recipe.model_fields, *RunConfig.model_fields}
    assert settings - set(code_spans("docs/configuration.md")) == set()


def test_every_default_model_has_its_terms_noted():
    members = [member for name in preset_names() for member in load_config(name).members]
    models = {*PAPER_MODELS, *(member.model for member in members if member.kind != "linear")}
    models |= {one.model for one in vars(candidates).values() if type(one) is candidates.Backbone}
    assert models - set(code_spans("docs/licences.md")) == set()
