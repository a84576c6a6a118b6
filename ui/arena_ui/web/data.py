"""The Data page: the pools, imports and question sets that are stored, to download or to delete."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from arena.errors import InputError
from arena.runs import deletion, item_sets
from arena.studies.deletion import delete_study
from arena.votes.pools import list_pools
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.web.frame import go, page, page_router

router = page_router()
router.dependencies.append(Depends(needs("run")))


@router.get("/data")
def show(request: Request, service: ServiceDep) -> Response:
    uploads = item_sets.uploaded(service)
    sets = [(item_sets.label_of(one, uploads), one) for one in uploads]
    return page(request, "data.html", pools=list_pools(service)["pools"], sets=sets)


def _chosen(
    service: ServiceDep,
    pool: str | None = None,
    judge: str | None = None,
    import_id: Annotated[str | None, Query(alias="import")] = None,
    questions: str | None = None,
    study: str | None = None,
) -> Callable[..., Any]:
    if pool and not (questions or study):
        return partial(deletion.delete_votes, service, pool, judge, import_id)
    if [*map(bool, (pool, judge, import_id, questions, study))].count(True) == 1:
        if questions:
            return partial(deletion.delete_questions, service, questions)
        if study:
            return partial(delete_study, service, study)
    raise InputError("Name one pool, question set or study to delete.")


@router.api_route("/data/delete", methods=["GET", "POST"], dependencies=[Depends(needs("admin"))])
def delete(request: Request, delete_it: Annotated[Callable[..., Any], Depends(_chosen)]) -> Response:
    if request.method == "GET":
        return page(request, "delete.html", found=delete_it(preview=True))
    delete_it(preview=False)
    return go("/studies" if "study" in request.query_params else "/data")
