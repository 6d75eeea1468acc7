import pytest

from emoray import TrainingError
from emoray.cluster import teachers
from emoray.pipelines.request import check_request
from emoray.runs.jobs import plan_jobs
from emoray.runs.progress import ProgressView
from tests import tiny


def test_workers_score_in_parts_and_a_failure_is_named(
    private_ray, without_ray, base_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(teachers, "_FEWEST_TEXTS_PER_PART", 20)
    data = tiny.dataset()
    request = check_request(data, tmp_path, {"members": ["linear", base_model()], "epochs": 1})
    jobs, texts = plan_jobs(data, request.config), data.train.texts
    with request.launcher(ProgressView()) as run:
        run.finish_all(jobs)
        for job, logits in zip(jobs, run.score(jobs, [], texts), strict=True):
            member = job.kind.load(request.folder.member_files(job.key))
            assert logits == pytest.approx(member.logits(texts), abs=0.05)

        (request.folder.member_files(jobs[1].key) / "model.safetensors").write_text("junk")
        with pytest.raises(TrainingError, match="could not score"):
            run.score(jobs, [], texts)
