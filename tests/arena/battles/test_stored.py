import pytest

import arena
from arena.battles.casting import cast
from arena.battles.stored import issue, sources
from arena.battles.turns import Voter
from arena.errors import Conflict, NotFound
from arena.store.votes import Battle
from arena.votes.counts import pair_counts
from arena_benchmarks.starter_chat import StarterChat
from tests.support.fake_server import default_script, prompt_of
from tests.support.voting import ANN, BOB, go_on, stored

NAMES = ["aspen-7b", "birch-70b"]


@pytest.fixture
def service(configure, fake):
    def script(body):
        if body["model"] in NAMES:
            return (
                f"Style {NAMES.index(body['model'])}, message {len(body['messages'])}: {prompt_of(body)[:20]}"
            )
        return "[[5]]" if "[[" in prompt_of(body) else default_script(body)

    fake.script = script
    return configure('judge = "judge"', *NAMES, "judge")


def test_each_stored_pair_is_offered_once_and_costs_no_call(service, fake, monkeypatch):
    runs = {run["model"]: run["id"] for run in arena.run("starter-chat", NAMES, limit=2)}
    calls = fake.count
    first, second = issue(service, ANN), issue(service, ANN)
    assert first.turns[0].prompt != second.turns[0].prompt
    assert not any(name in repr(first) for name in NAMES)
    with pytest.raises(NotFound):
        issue(service, ANN)
    with pytest.raises(Conflict):
        go_on(service, first, "And?")

    voted = cast(service, ANN, first.id, "a")
    assert voted.turns[0].a.text.startswith(f"Style {NAMES.index(voted.models[0])}")
    [battle] = stored(service, Battle)
    with service.store.read() as session:
        item, *sides = sources(session)[battle.id]
    assert (battle.pool, battle.question) == ("benchmarks", f"starter-chat:{item}")
    assert sides == [runs[name] for name in voted.models]
    assert fake.count == calls and not pair_counts(service, "live")

    assert issue(service, BOB)
    monkeypatch.setattr(StarterChat, "sensitive", True)
    with pytest.raises(NotFound):
        issue(service, Voter("operator", "-", has_key=True))


def test_own_questions_need_a_key_or_the_operators_word(service, configure, open_api, tmp_path):
    (tmp_path / "ours.csv").write_text("question,context\nWhat is the plan?,The plan is private.\n")
    (tmp_path / "quiz.csv").write_text("question,answer\nTwo and two?,4\n")
    arena.run("ours.csv", NAMES)
    arena.run("quiz.csv", NAMES)
    with pytest.raises(NotFound):
        issue(service, ANN)
    api = open_api()
    assert api.post("/api/v1/battles/stored").json()["prompt"] == "The plan is private.\n\nWhat is the plan?"
    assert api.post("/api/v1/battles/stored").status_code == 404  # a rule scores the quiz
    assert issue(configure('[voting]\npublic_question_sets = ["ours.csv"]', *NAMES), ANN)


def test_a_later_turn_is_shown_with_the_turn_before_it(data_dir, service):
    arena.run("mt-bench", NAMES, limit=1)
    one, *_, two = sorted((issue(service, Voter(str(n), "-")).turns for n in range(24)), key=len)
    assert (len(one), len(two)) == (1, 2) and one[0].prompt == two[0].prompt
    with pytest.raises(NotFound):  # the other turn would show an answer whose model this voter may know
        issue(service, Voter("0", "-"))
    assert two[1].b.text.endswith(two[1].prompt[:20])
