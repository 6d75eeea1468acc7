"""Folders that releases wrote, from tiny random models. They must open for ever: never edit one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import emoray
from emoray.model.manifest import FORMAT_VERSION

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_and_gives_the_scores_that_it_gave(version):
    folder = RELEASED / f"format-{version}"
    model, expected = emoray.load(folder), json.loads((folder / "expected.json").read_bytes())
    texts = expected["texts"]
    assert model.predict(texts) == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(texts), expected["scores"], atol=1e-3)
    np.testing.assert_allclose(model.predict_proba(texts, full=True), expected["full"], atol=1e-3)


def test_a_newer_format_is_refused(tmp_path):
    shutil.copytree(RELEASED / "format-1" / "model", tmp_path / "model")
    (tmp_path / "model" / "manifest.json").write_text(f'{{"format_version": {FORMAT_VERSION + 1}}}')
    with pytest.raises(emoray.UserError, match="Upgrade emoray"):
        emoray.load(tmp_path)
