"""Making a study's answers, as a kind of job, and opening the study once they are there."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from sqlmodel import select

from arena.battles.turns import Answer, Turn, conversation
from arena.errors import InputError
from arena.jobs.work import FAILED, Ask, StepWork
from arena.runs import sources
from arena.service import Service
from arena.store.jobs import Step
from arena.store.studies import Study, StudyPrompt
from arena.studies import design
from arena.votes.leaks import gives_away, own_names
from arena.wording import count
from arena_benchmarks.records import Item, Options
from arena_judges.chat import Reply

ANSWERED = "answered"


def answer_of(reply: Reply) -> dict[str, Any]:
    return asdict(Answer(reply.text, reply.finish == "length", reply.cost_usd))


class StudyWork(StepWork):
    """It asks as a run does, so each reuses the other's replies."""

    noun = "answer"

    def prepare(self) -> None:
        self.benchmark = sources.build(self.job.settings["kind"], Options(**self.job.settings["options"]))

    async def step(self, task: dict[str, Any], ask: Ask) -> tuple[str, dict[str, Any]]:
        model = ask(task["model"], "answer")
        [reply] = await self.benchmark.answer(Item(**task["item"]), model)
        return ANSWERED, answer_of(model.client.priced(reply))

    def conclude(self) -> None:
        with self.service.store.read() as session:
            found = self.outcomes(session)
        if not found[None] and not found[FAILED]:
            open_with_answers(self.service, self.job.id)


def open_with_answers(service: Service, job_id: str) -> None:
    """The pairs are fixed from now on. Those that lack an answer are left out."""
    with service.store.write() as session:
        study = session.exec(select(Study).filter_by(job_id=job_id).with_for_update()).first()
        if study is None or study.tasks is not None:
            return
        prompts = {row.position: row for row in session.exec(select(StudyPrompt).filter_by(study=study.name))}
        for step in session.exec(select(Step).filter_by(job_id=job_id, outcome=ANSWERED)).all():
            prompt = prompts[step.task["prompt"]]
            prompt.answers = prompt.answers | {step.task["model"]: step.result}
        answered = {position: prompt.answers for position, prompt in prompts.items()}
        study.tasks = design.lay_out(answered, design.groups_of(study.models, study.scale))
        if not study.tasks:
            raise InputError("No prompt has the answers that it needs, so there is nothing to rate.")
        study.warnings = study.warnings + _warnings(service, study, list(prompts.values()))


def _warnings(service: Service, study: Study, prompts: list[StudyPrompt]) -> list[str]:
    found: Counter[tuple[str, str]] = Counter()
    for model in study.models:
        names = own_names(service, model.partition(" (")[0])
        for prompt in prompts:
            if model not in prompt.answers:
                found[model, "has no answer to {}, where it is left out"] += 1
                continue
            answer = Answer(**prompt.answers[model])
            found[model, "was cut off at the token limit on {}"] += answer.cut
            found[model, "gave an empty answer to {}"] += not answer.text.strip()
            said = conversation([Turn(prompt.text, answer)], "a")
            found[model, "gives a name away on {}, whose votes still count"] += gives_away(said, names)
    return [f"{model} {what.format(count(n, 'prompt'))}." for (model, what), n in found.items() if n]
