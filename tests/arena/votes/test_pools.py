import pytest
from sqlmodel import func, select

from arena.errors import InputError, NotFound
from arena.store.calls import Call
from arena.store.votes import Battle
from arena.votes.boards import BoardQuery, leaderboard
from arena.votes.counts import Pool, pools
from arena.votes.pools import delete_from_pool, list_pools
from tests.support.judged import command
from tests.support.votes import load

WIN = {"model_a": "x", "model_b": "y", "winner": "model_a"}


def battles(*numbers, **more):
    return [WIN | {"prompt": f"q{n}", "response_a": "yes", "response_b": "no"} | more for n in numbers]


def total(service, of):
    with service.store.read() as session:
        return session.exec(select(of)).one()


def test_an_import_goes_with_the_verdicts_on_its_battles_and_money_stays(either_database, configure, fake):
    service, fake.script = configure("j"), lambda body: '{"winner": "A"}'
    right = load(service, battles(1, 2), "right.jsonl")["import_id"]
    wrong = load(service, battles(2, 3, 4, voter="ann"), "wrong.jsonl")["import_id"]
    load(service, battles(1), pool="other")
    command("judge", "--judge", "j", "--pool", "p")
    spent = total(service, func.sum(Call.cost_usd))
    assert [one["id"] for one in list_pools(service)["pools"][1]["imports"]] == [right, wrong]

    preview = delete_from_pool(service, "p", import_id=wrong, preview=True)
    assert [preview[name] for name in ("votes", "judges", "battles", "imports")] == [3, {"j": 2}, 2, [wrong]]
    assert preview["spent_usd"] == pytest.approx(spent / 2) and pools(service)[1] == Pool("p", 5, {"j": 4})
    done = delete_from_pool(service, "p", import_id=wrong, preview=False)
    assert done["conclusion"] == "Deleted 3 human votes and 2 verdicts by j from the pool p."
    assert pools(service)[1] == Pool("p", 2, {"j": 2}) and total(service, func.count(Battle.id)) == 3

    assert delete_from_pool(service, "p", "j", preview=False)["battles"] == 0
    assert pools(service)[1] == Pool("p", 2, {})
    assert (command("judge", "--judge", "j", "--pool", "p")["counts"]["judged"], fake.count) == (2, 8)

    assert delete_from_pool(service, "p", preview=False)["imports"] == [right]
    assert pools(service) == [Pool("other", 1, {})] and total(service, func.sum(Call.cost_usd)) == spent


def test_what_was_deleted_can_be_imported_again(either_database, service):
    first = load(service, [WIN] * 3)["import_id"]
    assert load(service, [WIN] * 4)["added"] == 1
    delete_from_pool(service, "p", import_id=first, preview=False)
    assert leaderboard(service, BoardQuery("p"))["votes"] == 1
    assert [load(service, [WIN] * 4)["added"] for _ in "12"] == [3, 0]
    delete_from_pool(service, "p", preview=False)
    assert load(service, [WIN] * 4)["added"] == 4


def test_a_wrong_name_deletes_nothing(service):
    load(service, [WIN])
    elsewhere = load(service, [WIN], pool="other")["import_id"]
    for wrong in ({"pool": "q"}, {"pool": "p", "judge": "j"}, {"pool": "p", "import_id": elsewhere}):
        with pytest.raises(NotFound):
            delete_from_pool(service, **wrong, preview=False)
    with pytest.raises(InputError, match="blank"):
        delete_from_pool(service, "p", "", preview=False)
    assert len(pools(service)) == 2
