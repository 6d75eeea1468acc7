import pytest

from emoray.config.loading import load_config, preset_names
from emoray.errors import UserError


@pytest.mark.parametrize("preset", preset_names())
def test_a_resolved_config_loads_as_itself(preset):
    config = load_config(preset)
    assert load_config(config=config.model_dump(mode="json")) == config


def test_one_member_may_be_given_as_a_path(tmp_path):
    assert [member.model for member in load_config(members=tmp_path).members] == [str(tmp_path)]


def test_five_encoders_holds_the_papers_recipe():
    config = load_config("five-encoders")
    assert (config.combiner, len(config.members)) == ("credibility", 5)
    for member in config.members:
        assert (member.epochs, member.batch_size, member.learning_rate) == (4, 32, 2e-5)
        assert (member.warmup, member.weight_decay, member.max_length) == (500, 0.01, 256)
        assert member.class_weight_power == 1


@pytest.mark.parametrize("preset", ["five-encoders", "hyb-stack"])
def test_the_papers_presets_train_every_weight_with_stock_dropout(preset):
    for member in load_config(preset).members:
        assert (member.freeze_embeddings, member.dropout, member.layers) == (False, None, None)
        assert member.min_steps is member.max_steps is None


def test_flags_beat_the_file_and_the_file_beats_the_preset(tmp_path):
    file = tmp_path / "run.yaml"
    file.write_text(
        "preset: quick\nseed: 4\ncombiner: mean\ntraining:\n  learning_rate: 3e-5\n  epochs: 9\n"
        "members:\n  - org/a\n  - {model: org/b, learning_rate: 1e-3}\n",
        encoding="utf-16",
    )
    config = load_config(None, file, epochs=5, seed=7, combiner=None)
    assert (config.seed, config.combiner) == (7, "mean")
    assert [(m.name, m.learning_rate, m.epochs) for m in config.members] == [
        ("a", 3e-5, 5),
        ("b", 1e-3, 5),
    ]
    assert config.members[0].freeze_embeddings


def test_a_members_lora_settings_add_to_the_general_ones():
    own = {"model": "lora:org/a", "lora": {"alpha": 32}}
    [member] = load_config(config={"training": {"lora": {"rank": 16}}, "members": [own]}).members
    assert (member.lora.rank, member.lora.alpha) == (16, 32)


def test_numeric_labels_can_be_given_words():
    config = load_config(config={"baselines": {"label_words": {0: "negative"}}})
    assert config.baselines.label_words == {"0": "negative"}


def test_named_epochs_are_exact():
    assert load_config("quick").members[0].min_steps
    for config in load_config("quick", epochs=1), load_config("quick", {"training": {"epochs": 1}}):
        assert {(m.epochs, m.min_steps, m.max_steps) for m in config.members} == {(1, None, None)}


def test_members_get_distinct_names_that_are_safe_for_folders():
    members = load_config(members=["org/bert", "other/BERT", "../my model/", "linear"]).members
    assert [member.name for member in members] == ["bert", "BERT-2", "my-model", "linear"]
    assert [member.kind for member in members] == ["encoder"] * 3 + ["linear"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("training: {learning_rat: 1}", "Did you mean `learning_rate`"),
        ("training: {lora: {rnak: 4}}", "Did you mean `rank`"),
        ("members: [{model: a, lora: {size: 4}}]", "Choose from zero_stage, offload"),
        ("tuning: {trails: 4}", "Did you mean `trials`"),
        ("baselines: {label_words: {yes: agreed}}", "`label_words` cannot be True"),
        ("combinr: mean", "Did you mean `combiner`"),
        ("epochs: 3", "belongs under `training:`"),
        ("training: {epochs: 0}", "`epochs` cannot be 0"),
        ("training: {learning_rate: .nan}", "`learning_rate` cannot be nan"),
        ("training: 3", "`training` must hold"),
        ("combiner: best", "credibility"),
        ("preset: fast", "Choose from auto"),
        ("members: bert", "must be a list"),
        ("members: []", "`members` is not valid"),
        ("members: [{name: a}]", "needs `model`"),
        ("members: [{name: ../a, model: b}]", "`name` cannot be"),
        ("members: [{name: a, model: b}, {name: a, model: c}]", "two members are named a"),
        ("a: [", "not valid YAML"),
        ("just words", "must hold"),
    ],
)
def test_a_mistake_is_named(content, message, tmp_path):
    (tmp_path / "run.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        load_config(config=tmp_path / "run.yaml")
