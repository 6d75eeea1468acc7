import json

from tests import tiny
from tests.commands import invoke


def test_a_file_of_ids_is_read_by_the_names_given_for_training(without_ray, tmp_path):
    names, data, out = tmp_path / "names.txt", tmp_path / "data" / "ids.csv", tmp_path / "run"
    names.write_text("sadness\njoy\nanger\n")
    ids = {"sadness": 0, "joy": 1, "anger": 2}
    data.parent.mkdir()
    data.write_text("text,label\n" + "".join(f"{t},{ids[own]}\n" for t, [own] in tiny.rows(100)))
    invoke("train", data, "--out", out, "--member", "linear", "--label-names", names)
    # It writes the manifest again, from the stored data.
    invoke("combine", out, "--combiner", "mean")
    result = json.loads(invoke("evaluate", out, data, "--json").stdout)
    assert {row["label"] for row in result["per_label"]} == set(ids)
    assert result["scores"]["accuracy"]["value"] > 0.9
