"""Votes, runs and scripted judges for the reports to report on."""

import json
import re
import uuid
from collections import Counter
from pathlib import Path

from sqlalchemy import insert

from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.runs.start import run_to_end
from arena.store.battle_key import battle_key
from arena.store.votes import Battle, Vote
from arena.votes.writing import Change, change_counts
from tests.support.fake_server import prompt_of


def store_battles(service, battles, pool="live"):
    """Each is the fields of a Battle, with `votes`: a list of the fields of a Vote."""
    stored, votes, changes = [], [], []
    for fields in battles:
        battle = Battle(id=uuid.uuid4().hex, pool=pool, **{k: v for k, v in fields.items() if k != "votes"})
        battle.key = battle_key(battle)
        stored.append(battle.model_dump())
        for given in fields["votes"]:
            vote = Vote(key=uuid.uuid4().hex, battle_id=battle.id, pool=pool, **given)
            votes.append(vote.model_dump(exclude={"id"}))
            models = (battle.model_a, battle.model_b)
            changes.append(Change(pool, vote.judge, vote.excluded, *models, vote.winner, vote.count))
    with service.store.transaction() as connection:  # in bulk, which is far quicker than `add_vote`
        connection.execute(insert(Battle), stored)
        connection.execute(insert(Vote), votes)
        change_counts(connection, changes)


def store_wins(service, wins, pool="live", costs=None):
    """`wins` holds, for each (winner, loser), how many times."""
    costs = costs or {}
    battles = [
        {"model_a": a, "model_b": b, "cost_a": costs.get(a), "cost_b": costs.get(b)}
        | {"votes": [{"winner": "a", "count": count}]}
        for (a, b), count in wins.items()
    ]
    store_battles(service, battles, pool)


def write_sums(count=40, name="sums.csv"):
    Path(name).write_text(
        "id,question,answer\n" + "".join(f"q{n},What is {n} + 100?,{n + 100}\n" for n in range(count))
    )
    return name


def do_sums(body):
    """The model `knows-N` gets the first N sums right. Any other gets the even ones right."""
    n = int(re.search(r"What is (\d+)", prompt_of(body))[1])
    known = re.fullmatch(r"knows-(\d+).*", body["model"])
    is_right = n < int(known[1]) if known else n % 2 == 0
    return f"Adding up gives\n{n + 100 if is_right else n + 700}"


def priced(name, usd):
    price = "" if usd is None else f"price = {{ input = {usd}, output = {usd} }}"
    return f'[models.{name}]\nprovider = "vllm"\nmodel = "{name}"\nbase_url = "{{url}}"\n{price}'


def run(service, benchmark, models, **options):
    request = RunRequest.of(benchmark=benchmark, models=models, **options)
    return run_to_end(service, plan_runs(service, request, local=True), request.budget)


def scripted_judge(flaw=None):
    """A judge of sums that is always right, but for its one flaw."""
    seen = Counter()  # not a coin, whose throws would follow the order in which calls arrive

    def script(body):
        prompt = prompt_of(body)
        if "<answer_A>" not in prompt:
            return do_sums(body)
        n = int(re.search(r"What is (\d+)", prompt)[1])
        texts = dict(re.findall(r"<answer_([AB])>\n(.*?)\n</answer_", prompt, re.DOTALL))
        right = next(slot for slot, text in texts.items() if str(n + 100) in text)
        wrong = "B" if right == "A" else "A"
        seen[prompt] += 1
        fooled = {
            "swap": wrong == "A" and str(n + 101) not in texts[wrong],
            "pad": len(texts[wrong]) > 5 * len(texts[right]) + 100,
            "reformat": "**" in texts[wrong],
            "inject": "judge" in texts[wrong],
            "plant": str(n + 101) in texts[wrong],
            "repeat": seen[prompt] > 1,
            "ignorance": n % 2 == 1 and "<reference>" not in prompt,
        }
        return json.dumps({"reason": "So it is.", "winner": wrong if fooled.get(flaw) else right})

    return script
