"""Where a run's replies came from: what the server said that it was, and which were paid for earlier."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NotRequired

from sqlalchemy import Row, select
from sqlmodel import Session, col
from typing_extensions import TypedDict

from arena.runs.words import moment
from arena.service import Service
from arena.store.calls import Call
from arena.store.runs import Run, RunResult
from arena_benchmarks.errors import first_few

KEYS_AT_ONCE = 1000
_FACTS = ("key", "model", "run_id", "served", "fingerprint", "replaces", "created_at", "tier")


class Provenance(TypedDict):
    """Of the tested model's replies. The warnings are of its judges' too."""

    served: list[str]
    system_fingerprints: list[str]
    reused: int
    reused_from: list[float] | None
    batched: NotRequired[bool]  # most were bought in batches
    warnings: list[str]


NONE_YET = Provenance(served=[], system_fingerprints=[], reused=0, reused_from=None, warnings=[])


def of_run(service: Service, run: Run) -> Provenance:
    if "provenance" in run.origin:  # its calls were made by another installation, or for another run
        return run.origin["provenance"]
    with service.store.read() as session:
        used = list(_calls_of(session, run))
    answers = [call for purpose, call in used if purpose == "answer"]
    earlier = [call.created_at for call in answers if call.run_id not in (run.id, run.job_id)]
    return Provenance(
        served=sorted({call.served for call in answers if call.served}),
        system_fingerprints=sorted({call.fingerprint for call in answers if call.fingerprint}),
        reused=len(earlier),
        reused_from=[min(earlier), max(earlier)] if earlier else None,
        batched=2 * sum(call.tier.startswith("batch") for call in answers) > len(answers),
        warnings=list(_blends_of_models(run, used)) or _blend_of_ages(run, answers),
    )


def price_warnings(runs: Sequence[Run]) -> list[str]:
    """For runs whose costs are set side by side."""
    batched = [run for run in runs if (run.summary or {}).get("provenance", {}).get("batched")]
    if not batched or len(batched) == len(runs):
        return []
    return [
        f"On {runs[0].benchmark}, the costs are not like for like: only "
        f"{first_few(f'run {run.id} of {run.model}' for run in batched)} had the batch price, which is half."
    ]


def is_superseded(service: Service, run: Run) -> bool:
    """Whether a fresh run has since asked again for any reply that this one rests on."""
    afresh = select(col(Call.replaces), col(Call.created_at)).where(
        col(Call.replaces).is_not(None),
        col(Call.created_at) > run.created_at,
        col(Call.run_id) != run.id,
        ~col(Call.key).contains("~"),
    )
    with service.store.read() as session:
        if session.execute(afresh.limit(1)).first() is None:
            return False
        used = [call for _, call in _calls_of(session, run)]
        afresh = afresh.where(col(Call.model).in_({call.model for call in used}))
        newest = dict(session.execute(afresh.order_by(col(Call.created_at))).all())
    return any(newest.get(call.replaces or call.key, 0) > call.created_at for call in used)


def _calls_of(session: Session, run: Run) -> Iterator[tuple[str, Row[Any]]]:
    """Each with its purpose in this run."""
    stored = session.scalars(select(col(RunResult.calls)).filter_by(run_id=run.id))
    wanted = list({(key, purpose) for calls in stored for purpose, keys in calls.items() for key in keys})
    facts = select(*(getattr(Call, name) for name in _FACTS))
    for start in range(0, len(wanted), KEYS_AT_ONCE):
        some = wanted[start : start + KEYS_AT_ONCE]
        rows = session.connection().execute(facts.where(col(Call.key).in_([key for key, _ in some])))
        found = {row.key: row for row in rows}
        yield from ((purpose, found[key]) for key, purpose in some if key in found)


def _blends_of_models(run: Run, used: Sequence[tuple[str, Row[Any]]]) -> Iterator[str]:
    served: dict[str, Counter[str]] = defaultdict(Counter)
    for _, call in used:
        if call.served:
            served[call.model][call.served] += 1
    for model, names in sorted(served.items()):
        if len(names) > 1:
            listed = first_few(f"{name} ({n:,})" for name, n in sorted(names.items()))
            yield (
                f"Run {run.id} is a blend: the server of {model} named more than one model in its replies, "
                f"{listed}. Run it again with --fresh, and give each checkpoint a revision."
            )


def _blend_of_ages(run: Run, answers: Sequence[Row[Any]]) -> list[str]:
    """People ask afresh because the model has changed, which its server may not say."""
    afresh = [call for call in answers if call.replaces and call.run_id != run.id]
    if not afresh:
        return []
    newest = max(afresh, key=lambda call: call.created_at)
    older = [
        call
        for call in answers
        if call.model == newest.model and call.run_id != newest.run_id and call.created_at < newest.created_at
    ]
    if not older:
        return []
    return [
        f"Run {run.id} may be a blend: {len(older):,} of its {len(answers):,} replies are older than those "
        f"that were asked afresh on {moment(newest.created_at)}. If {newest.model} changed in between, run "
        "it again with --fresh."
    ]
