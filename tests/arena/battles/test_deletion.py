import asyncio

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from arena.battles import live as battles
from arena.battles.deletion import delete_voter
from arena.store.calls import Call
from arena.store.schema import metadata
from arena.votes.counts import pair_counts
from arena_ui.cli.main import build
from tests.support.fake_server import prompt_of
from tests.support.voting import ANN, BOB, go_on, play, play_and_vote, stored


def everything(service):
    with service.store.read() as session:
        return repr([session.execute(select(table)).all() for table in metadata.sorted_tables])


def test_a_voters_texts_go_and_the_money_stays(either_database, configure, fake):
    service = configure('[voting]\nmoderation_model = "guard"', "x", "y", "guard")
    fake.script = lambda body: "ALLOW" if body["model"] == "guard" else f"You said {prompt_of(body)}"
    play_and_vote(service, "my secret \x00 \ud800")
    go_on(service, play(service, "another secret"), None)
    play_and_vote(service, "public words", BOB)
    spent = sum(call.cost_usd for call in stored(service, Call))

    assert delete_voter(service, ANN.id) == {"votes": 1, "battles": 2, "calls": 8}
    left = everything(service)
    assert "secret" not in left and "'ann'" not in left and "public words" in left
    assert sum(call.cost_usd for call in stored(service, Call)) == pytest.approx(spent)
    assert [sum(pair[2:]) for pair in pair_counts(service, "live")] == [1]


def test_deleting_while_the_models_write(configure, fake):
    service, fake.latency = configure("x", "y"), 0.2

    async def delete_midway():
        async for frame in battles.start(service, ANN, "my secret"):
            if frame.state == "answering":
                delete_voter(service, ANN.id)

    asyncio.run(delete_midway())
    assert len(stored(service, Call)) == 2 and "secret" not in everything(service)


@pytest.mark.parametrize("is_readable", [True, False])
def test_the_command_also_clears_a_judges_copy(configure, fake, is_readable):
    service = configure("x", "y")
    play_and_vote(service, "my secret")
    if not is_readable:
        fake.script = lambda body: "My secret is that I cannot decide."
    CliRunner().invoke(build(), "judge --judge x")
    assert any(call.purpose == "judge" for call in stored(service, Call))
    assert CliRunner().invoke(build(), "delete-voter ann", input="n\n").exit_code == 1
    assert "Deleted 1 vote" in CliRunner().invoke(build(), "delete-voter ann --yes").stdout
    assert "secret" not in everything(service)
    assert "Nothing is stored" in str(CliRunner().invoke(build(), "delete-voter ann --yes").exception)
