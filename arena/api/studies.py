"""Blind studies."""

from collections.abc import Sequence
from os import fspath
from typing import Unpack

from arena.api.options import File, StudyOptions
from arena.models.functions import Contestants
from arena.service import Service
from arena.studies import deletion, invitations, owning
from arena.studies.planning import StudyRequest, answer_file, plan_study


def create_study(
    name: str,
    questions: File | None = None,
    models: Contestants = (),
    *,
    answer_files: Sequence[File] = (),
    dry_run: bool = False,
    **options: Unpack[StudyOptions],
) -> owning.StudyView:
    """Make a blind study's answers, and open it. A `dry_run` only gives its size and its `estimate`.

    `options` are the fields of `POST /api/v1/studies`, such as `raters`, `question`, `scale` and `runs`.
    Where its `status` is still `preparing`, some answers failed, and the same call goes on with them.
    """
    with Service() as service:
        benchmark, named = questions and fspath(questions), service.models.named(models)
        request = StudyRequest.of(name=name, benchmark=benchmark, models=named, **options)
        plan = plan_study(service, request, True, [answer_file(fspath(file)) for file in answer_files])
        return owning.preview(service, plan) if dry_run else owning.create(service, plan, request.budget)


def invite_raters(study: str, *raters: str, site: str = invitations.USUAL_SITE) -> invitations.Invitations:
    """A link and a key for each rater. One who is invited already gets a new link."""
    with Service() as service:
        return invitations.invite(service, study, raters, site)


def revoke_rater(study: str, rater: str) -> owning.StudyView:
    """End a rater's link. Their votes stay."""
    with Service() as service:
        invitations.revoke(service, study, rater)
        return owning.status(service, study)


def study_status(name: str) -> owning.StudyView:
    """How many votes a study has, and from whom."""
    with Service() as service:
        return owning.status(service, name)


def list_studies() -> list[owning.StudyView]:
    """Newest first."""
    with Service() as service:
        return owning.list_studies(service)["studies"]


def open_study(name: str) -> owning.StudyView:
    """Go ahead without the answers that could not be made."""
    with Service() as service:
        return owning.open_study(service, name)


def close_study(name: str) -> owning.StudyView:
    """Take no more votes, and show the names to the raters."""
    with Service() as service:
        return owning.close(service, name)


def delete_study(name: str, *, preview: bool = False) -> deletion.StudyDeletion:
    """Delete a study with its answers and votes, and end its raters' links. With `preview`, nothing goes."""
    with Service() as service:
        return deletion.delete_study(service, name, preview=preview)
