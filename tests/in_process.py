"""Does all jobs in the test's own process, which saves the seconds that starting Ray costs."""

from emoray.cluster.in_process import run_here


class InProcess:
    def __init__(self):
        self.names = []

    def __call__(self, jobs, folder, show):
        self.names += [job.name for job in jobs]
        return run_here(jobs, folder, show)
