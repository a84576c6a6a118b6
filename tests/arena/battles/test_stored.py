from hashlib import sha256

import pytest

import arena
from arena.battles.casting import cast
from arena.battles.stored import issue, sources
from arena.battles.turns import Voter
from arena.errors import Conflict, NotFound
from arena.runs.queries import get_run
from arena.store.studies import Study
from arena.store.votes import Battle
from arena.studies import owning
from arena.studies.planning import StudyRequest, plan_study
from arena.votes.counts import model_versions, pair_counts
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


def test_each_stored_pair_is_voted_on_once_and_costs_no_call(service, fake, monkeypatch):
    runs = {run["model"]: run["id"] for run in arena.run("starter-chat", NAMES, limit=2)}
    calls = fake.count
    first, second = issue(service, ANN), issue(service, ANN)
    assert first.turns[0].prompt != second.turns[0].prompt
    assert not any(name in repr(first) for name in NAMES)
    assert [issue(service, ANN) for _ in range(3)] == [first, second, first]  # skipped ones come back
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

    cast(service, ANN, issue(service, ANN).id, "b")
    with pytest.raises(NotFound):
        issue(service, Voter("signed in", "-", other_ids=(ANN.id,)))

    assert issue(service, BOB)
    monkeypatch.setattr(StarterChat, "sensitive", True)
    with pytest.raises(NotFound):
        issue(service, Voter(BOB.id, "-", has_key=True))


def test_stored_answers_stand_on_random_sides(service):
    arena.run("starter-chat", NAMES, limit=1)
    on_the_left = {issue(service, Voter(str(n), "-")).turns[0].a.text[:7] for n in range(24)}
    assert on_the_left == {"Style 0", "Style 1"}


def test_own_questions_need_a_key_or_the_operators_word(service, configure, open_api, tmp_path):
    (tmp_path / "ours.csv").write_text("question,context\nWhat is the plan?,The plan is private.\n")
    (tmp_path / "quiz.csv").write_text("question,answer\nTwo and two?,4\n")
    arena.run("ours.csv", NAMES)
    arena.run("quiz.csv", NAMES)
    with pytest.raises(NotFound):
        issue(service, ANN)
    api = open_api()
    battle = api.post("/api/v1/battles/stored").json()
    assert battle["prompt"] == "The plan is private.\n\nWhat is the plan?"
    api.post(f"/api/v1/battles/{battle['id']}/vote", json={"winner": "a"})
    assert api.post("/api/v1/battles/stored").status_code == 404  # a rule scores the quiz
    assert issue(configure('[voting]\npublic_question_sets = ["ours.csv"]', *NAMES), ANN)


def test_a_later_turn_is_shown_with_the_turn_before_it(data_dir, service):
    arena.run("mt-bench", NAMES, limit=1)
    one, *_, two = sorted((issue(service, Voter(str(n), "-")).turns for n in range(24)), key=len)
    assert (len(one), len(two)) == (1, 2) and one[0].prompt == two[0].prompt
    cast(service, Voter("0", "-"), issue(service, Voter("0", "-")).id, "a")
    with pytest.raises(NotFound):  # the other turn would show an answer whose model this voter may know
        issue(service, Voter("0", "-"))
    assert two[1].b.text.endswith(two[1].prompt[:20])


def test_one_model_under_two_system_prompts_is_two_contestants(service, fake):
    plain = fake.script
    fake.script = lambda body: "I am aspen-7b." if body["messages"][0]["content"] == "Boast." else plain(body)
    for system in ("Be terse.", "Boast."):
        arena.run("starter-chat", NAMES[0], limit=1, system=system)
    voted = cast(service, ANN, issue(service, ANN).id, "a")
    terse, boastful = (
        f"aspen-7b (system prompt {sha256(text).hexdigest()[:6]})" for text in (b"Be terse.", b"Boast.")
    )
    said = dict(zip(voted.models, (voted.turns[0].a.text, voted.turns[0].b.text), strict=True))
    assert said[boastful] == "I am aspen-7b." != said[terse] and voted.excluded == "identity_leak"

    arena.run("starter-chat", NAMES[0], limit=1)
    for voter in (Voter(str(n), "-") for n in range(40)):
        cast(service, voter, issue(service, voter).id, "a")
    assert [pair[:2] for pair in pair_counts(service, "benchmarks")] == [("aspen-7b", terse)]


def test_a_vote_is_about_the_revision_that_answered(service):
    runs = arena.run("starter-chat", NAMES, limit=1, revision="step-2")
    cast(service, ANN, issue(service, ANN).id, "a")
    versions = {run["model"]: [get_run(service, run["id"]).version] for run in runs}
    assert dict(model_versions(service, "benchmarks").items()) == versions
    owning.create(
        service, plan_study(service, StudyRequest.of(name="s", runs=[run["id"] for run in runs]), True), None
    )
    assert {name: [one] for name, one in stored(service, Study)[0].models.items()} == versions
