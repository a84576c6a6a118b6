"""The page on which a rater goes through a study."""

from typing import Annotated, Any

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from arena.errors import Conflict, Forbidden, InputError
from arena.store.studies import PAIRWISE
from arena.studies import ballots, rating
from arena.studies.design import noun_of
from arena.studies.invitations import page_of
from arena_ui.api.deps import CallerDep, ServiceDep
from arena_ui.http.identity import SESSION_COOKIE, SIGNED_OUT
from arena_ui.web import battle_view
from arena_ui.web.frame import page, page_router

router = page_router()
Field = Annotated[str, Form()]


@router.get("/study")
def show(
    request: Request, service: ServiceDep, caller: CallerDep, name: str = "", skipped: bool = False
) -> Response:
    return _page(request, service, caller, name, skipped) if name else RedirectResponse("/studies", 303)


@router.post("/study")
def act(
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    name: str,
    action: Field,
    pair: Field = "",
    last: Field = "",
    comment: Field = "",
    skipped: bool = False,
) -> Response:
    try:
        if action == "undo":
            if comment and pair:
                rating.add_comment(service, caller, pair, comment)
            rating.undo(service, caller, name, last)
        elif action == "skip":
            rating.skip(service, caller, pair, comment)
        else:
            rating.vote(service, caller, pair, action, comment)
    except InputError as error:
        return _page(request, service, caller, name, skipped, error)
    return RedirectResponse(page_of(name) + "&skipped=true" * skipped, 303)


def _page(
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    name: str,
    skipped: bool,
    error: InputError | None = None,
) -> Response:
    from arena_ui.web.battle import VOTES  # which imports Gradio

    if caller.key is None and SESSION_COOKIE in request.cookies:
        return page(request, "study_rater.html", Forbidden(SIGNED_OUT), name=name)
    values: dict[str, Any] = {}
    try:
        shown, pair = rating.take(service, caller, name, skipped=skipped)
        progress = pair["progress"]
        is_pair = progress["scale"] == PAIRWISE
        values["board"] = battle_view.for_rater(shown, "ab" if is_pair else "a")
        values["pair"] = pair
        values["buttons"] = VOTES if is_pair else {c: c.title() for c in ballots.choices(progress["scale"])}
    except (rating.NoneLeft, Conflict) as why:
        progress, values["ending"] = rating.progress(service, caller, name), str(why)
    except InputError as refusal:
        return page(request, "study_rater.html", refusal, name=name)
    return page(
        request,
        "study_rater.html",
        error,
        name=name,
        progress=progress,
        noun=noun_of(progress["scale"]),
        **values,
    )
