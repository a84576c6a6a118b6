from sqlalchemy import select, update

from arena.store import bulk
from arena.store.votes import Battle, Vote
from tests.support.evidence import store_battles


def test_columns_come_back_whole_and_in_order(either_database, service, monkeypatch):
    monkeypatch.setattr(bulk, "IDS_AT_ONCE", 3)
    voters = [None, None, None, "", "a,b", None, "\uffff,", "\uffff?", "\x00\ud800", "null"]
    styles = [None, [1, 2, 3, 4]] * 5
    battles = [
        {"model_a": "x", "model_b": "y", "style_a": style, "votes": [{"winner": "a", "voter": voter}]}
        for voter, style in zip(voters, styles, strict=True)
    ]
    store_battles(service, battles)
    with service.store.write() as session:  # PostgreSQL then keeps it last
        session.execute(update(Vote).where(Vote.id == 4).values(count=2))
    rows = select(Vote.id).join_from(Vote, Battle)
    columns = {"voter": Vote.voter, "style": Battle.style_a, "count": Vote.count}
    batches = list(bulk.read_columns(service.store, rows, columns))

    def whole(name):
        return [cell for batch in batches for cell in batch.get(name, [None] * len(batch["ids"]))]

    assert (whole("ids"), whole("voter"), whole("style")) == (list(range(1, 11)), voters, styles)
    assert whole("count") == [1, 1, 1, 2, 1, 1, 1, 1, 1, 1]
