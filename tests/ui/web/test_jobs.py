from arena.jobs.worker import Worker
from tests.arena.jobs import test_faults as kinds
from tests.support.pages import VISITOR, address, link, text
from tests.support.site import ADMIN_KEY
from tests.ui.api.test_jobs import JOBS, followed


def test_a_job_is_listed_cancelled_and_continued_under_its_cap(configure, fake, open_api):
    *_, fake.script = kinds.judge(configure("m"))
    site = open_api(pages=True, battle=False)
    assert "No jobs yet" in text(site.get("/jobs"))
    wanted = {"kind": "judge", "judge": "m", "pool": "p", "limit": 5, "budget": 0}
    (job,) = site.post(JOBS, json=wanted).json()["jobs"]
    page = link(site.get("/jobs?status=Queued"), job["title"])
    assert "1 job is going" in text(site.get("/jobs"))
    assert "No job passes" in text(site.get("/jobs?kind=run"))
    assert site.get("/jobs?kind=runn").status_code == 422
    assert "The Jobs page lists them" in text(site.get("/jobs/none"))

    assert site.post(page, data={"action": "cancel"}, headers=VISITOR).status_code == 403
    before = site.get("/jobs/pulse").json()
    assert "cancelled" in text(site.post(page, data={"action": "cancel"}))
    assert site.get("/jobs/pulse").json() != before
    with Worker(site.service, "server"):
        site.post(page, data={"action": "resume", "budget": ""})
        assert (followed(site, job)["status"], fake.count) == ("stopped", 0)
        assert "costs money" in text(site.get(page))
        assert "Write the budget" in text(site.post(page, data={"action": "resume", "budget": "lots"}))
        site.post(page, data={"action": "resume", "budget": "$1,50"})
        ended = followed(site, job)
    assert (ended["status"], ended["budget_usd"]) == ("done", 1.5)
    assert "Judged 5" in text(site.get(page))

    site.headers.pop("Authorization")
    asked = site.get(link(site.get(page), "Sign in"))
    signed = site.post("/sign-in", data={"key": ADMIN_KEY, "next": asked.url.params["next"]})
    assert address(signed) == page
