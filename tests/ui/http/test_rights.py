import pytest

from arena.access import keys, rights
from arena.access.callers import Caller, Holder
from arena.errors import Forbidden, InputError
from arena.settings.server import ServerSettings


def holder(scope, **more):
    return Caller("someone", "-", Holder("1", "someone", frozenset({scope})), **more)


def is_allowed(check, *arguments, **options):
    try:
        check(*arguments, **options)
    except Forbidden:
        return False
    return True


def test_a_private_sites_page_takes_votes_from_its_voters_alone():
    callers = [holder("run"), holder("run", is_named=True), holder("vote"), holder("admin")]
    private, public = ServerSettings(private=True), ServerSettings()
    assert [is_allowed(rights.check_may_vote, one, private) for one in callers] == [False, True, True, True]
    assert is_allowed(rights.check_may_vote, holder("run"), public)


@pytest.mark.parametrize(("pool", "is_open"), [("live", False), ("benchmarks", False), ("imported", True)])
def test_the_sites_own_pools(pool, is_open):
    assert is_allowed(rights.check_voter_filter, pool, "alice*", has_run_key=False) is is_open
    assert is_allowed(rights.check_voter_filter, pool, "alice*", has_run_key=True)
    assert is_allowed(rights.check_voter_filter, pool, None, has_run_key=False)
    assert is_allowed(rights.check_vote_upload, holder("run"), pool, None) is is_open
    assert is_allowed(rights.check_vote_upload, holder("run"), pool, "judge") is (pool != "live")
    assert is_allowed(rights.check_vote_upload, holder("admin"), pool, None)


def test_one_voter_must_be_able_to_vote(service):
    with pytest.raises(InputError, match="scope 'vote'"):
        keys.create_key(service.store, "alice", ["run"], one_voter=True)


def test_a_revoked_member_is_told_so(configure, open_api):
    configure("[server]\nprivate = true")
    api = open_api()
    del api.headers["Authorization"]
    made = keys.create_key(api.service.store, "alice", ["vote"], one_voter=True)
    api.post("/sign-in", data={"key": made["key"]})
    keys.revoke_key(api.service.store, "alice")
    for told in (
        api.post("/gradio_api/queue/join", json={}),
        api.get("/", headers={"Accept": "text/html"}),
        api.get("/api/v1/models", headers={"Authorization": f"Bearer {made['key']}"}),
    ):
        assert "revoked" in told.text and "Bearer" not in told.text
