from arena.ratings.query import BoardQuery
from arena.service import Service
from arena.votes.boards import leaderboard
from arena.votes.labels import Answer, add_label, is_graded
from arena.votes.pools import delete_from_pool, list_pools


def test_a_label_is_a_vote_that_no_rating_counts():
    answer = Answer("Why?", "Because.", model="new")
    with Service() as service:
        with service.store.write() as session:
            marks = [(True, "ann"), (True, "ann"), (False, "ann"), (True, "bo")]
            done = [add_label(session, "p", answer, mark, voter) for mark, voter in marks]
            assert done == ["added", "known", "replaced", "added"]
            assert (is_graded(session, "p"), is_graded(session, "other")) == (False, None)
        assert list_pools(service)["pools"][0]["votes"] == 2
        for query in (BoardQuery(pool="p"), BoardQuery(pool="p", style_control=True)):
            assert leaderboard(service, query)["models"] == []
        assert delete_from_pool(service, "p", preview=False)["battles"] == 1
