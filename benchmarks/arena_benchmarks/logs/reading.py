"""Tells which tool wrote a file, by its content, and reads it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from arena_benchmarks.errors import InputError
from arena_benchmarks.logs import files, helm, inspect_ai, lm_eval, promptfoo, swe_bench
from arena_benchmarks.logs.log import Log

KINDS = (
    "lm-eval's samples_TASK_DATE.jsonl, Inspect's .eval or .json, HELM's scenario_state.json, "
    "promptfoo's JSON output, or the SWE-bench harness's report"
)
_ENDINGS = (".json", ".jsonl", ".eval")


def read_logs(path: Path) -> list[Log]:
    """Every run in a log, or in a folder or zip file of logs."""
    try:
        logs = list(_folder(path) if path.is_dir() else _file(path, nested=False))
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}. Check the path.") from error
    if not logs:
        raise InputError(
            f"{path.name} is not a log that Arena knows, nor does it hold one. Give {KINDS}. "
            "For a table of answers, use `arena import answers`."
        )
    if empty := next((log for log in logs if not log.entries), None):
        raise InputError(f"{path.name} holds no samples of {empty.task}. Have {empty.tool} log them.")
    return logs


def _folder(folder: Path) -> Iterator[Log]:
    for path in sorted(folder.rglob("*")):
        name = path.name.removesuffix(".gz")
        if not path.is_file() or not name.endswith(_ENDINGS) or name.startswith("."):
            continue
        if name != helm.STATS and not lm_eval.results_beside(path):  # those are read with their companions
            yield from _file(path, nested=True)


def _file(path: Path, nested: bool) -> Iterator[Log]:
    if files.is_archive(path):
        with files.archive(path) as archive:
            if set(inspect_ai.HEADERS).intersection(archive.namelist()):
                yield from inspect_ai.read_archive(path.name, archive)
            elif not nested:
                with tempfile.TemporaryDirectory() as folder:
                    archive.extractall(folder)
                    yield from _folder(Path(folder))
        return
    document = files.load(path)
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return
    if "filtered_resps" in first:
        yield from lm_eval.read_samples(path, document)
    elif "instance_id" in first and "stats" in first:
        if (state := files.beside(path, helm.STATE)) is None:
            raise InputError(
                f"{path.name} holds no questions. Put HELM's {helm.STATE} beside it, or zip the two."
            )
        yield from helm.read(state, files.load(state))
    elif isinstance(document, list):
        return
    elif "request_states" in first:
        yield from helm.read(path, document)
    elif "eval" in first:
        yield from inspect_ai.read_json(path.name, document)
    elif "resolved_ids" in first:
        yield from swe_bench.read(path.name, document)
    elif "results" in first and "configs" in first:
        yield from lm_eval.read_results(path, document)
    elif promptfoo.is_output(document):
        yield from promptfoo.read(path.name, document)
