from hypothesis import given
from hypothesis import strategies as st

from emoray.config.tuning import TuningSettings
from emoray.pipelines.tuning.early_stopping import Rungs
from tests import tiny
from tests.searches import evaluated_steps, point

RUNGS = 0.125, 0.25, 0.5
DATA = tiny.dataset()


@given(epochs=st.integers(1, 12), batch_size=st.integers(1, 12), own=st.integers(1, 3))
def test_rungs_fall_near_their_shares_and_no_evaluation_is_lost(epochs, batch_size, own):
    job = tiny.job("linear", DATA, epochs=epochs, batch_size=batch_size, evaluations_per_epoch=own)
    rungs = Rungs(job, TuningSettings(rungs=RUNGS))
    steps = evaluated_steps(rungs.job)
    assert set(evaluated_steps(job)) <= set(steps)

    reached = rungs.scores([point(step, step / job.steps) for step in steps])
    assert len(set(reached)) == 3
    for share, rung in zip(reached, RUNGS, strict=True):
        assert abs(share - rung) <= 1 / 16 + 1 / job.steps
