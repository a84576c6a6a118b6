"""Runs, started and compared in each of the three ways: by command, over REST and from Python."""

from pathlib import Path

import arena
from arena.jobs.follow import finish_jobs
from tests.support.judged import command


class ByCommand:
    def run(self, benchmark, model, status=0, **options):
        flags = []
        for name, value in options.items():
            flags += [f"--{name.replace('tags', 'tag')}", *([] if value is True else [value])]
        return command("run", benchmark, "--model", model, *flags, status=status)["runs"][0]

    def compare(self, a, b):
        return command("compare", a["id"], b["id"])


class ByPython:
    def run(self, benchmark, model, status=0, **options):
        return arena.run(benchmark, model, **options)[0]

    def compare(self, a, b):
        return arena.compare(a, b)


class ByRest:
    def __init__(self, open_api):
        self.open_api, self.client = open_api, None

    def run(self, benchmark, model, status=0, **options):
        api = self.client = self.client or self.open_api()
        api.post(f"/api/v1/question-sets?name={benchmark}", content=Path(benchmark).read_bytes())
        (run,) = api.post("/api/v1/runs", json={"benchmark": benchmark, "models": model, **options}).json()[
            "runs"
        ]
        finish_jobs(api.service, [run["job"]])
        return api.get(f"/api/v1/runs/{run['id']}").json()

    def compare(self, a, b):
        return self.client.get("/api/v1/compare", params={"a": a["id"], "b": b["id"]}).json()
