"""Does jobs in the test's own process, which saves the seconds that each Ray Train run costs."""

from emoray.errors import TrainingError, UserError
from emoray.training.execute import execute
from emoray.training.worker import Worker


class InProcess:
    def __init__(self):
        self.names = []

    def __call__(self, jobs, folder, show):
        failures = {}
        for job in jobs:
            self.names.append(job.name)
            try:
                with folder.receiving(job) as place:
                    execute(job, place, Worker())
            except (UserError, TrainingError) as error:
                failures[job.name] = error
        return failures
