"""A real Ollama, serving the small local model with a short context."""

import os
import shutil
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import arena
from arena.models.hosting.weights import gguf_file
from arena.store.calls import Call
from tests.support.asking import ask
from tests.support.needs import need
from tests.support.quiz import write_quiz
from tests.support.voting import play_and_vote, stored
from tests.support.waiting import wait_until

CONTEXT = 512


def is_listening(address):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    need(shutil.which("ollama"), "Ollama")
    weights = gguf_file("HuggingFaceTB/SmolLM2-135M-Instruct", lambda **_: None)
    folder = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    host = "{}:{}".format(*address)
    own = {"HOME": str(folder), "OLLAMA_MODELS": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    options = {"env": os.environ | own, "cwd": folder, "stdout": subprocess.DEVNULL}
    (folder / "Modelfile").write_text(
        f"FROM {weights}\nPARAMETER num_ctx {CONTEXT}\nPARAMETER num_thread 1\n"
    )
    with subprocess.Popen(["ollama", "serve"], stderr=subprocess.DEVNULL, **options) as server:
        try:
            wait_until(lambda: is_listening(address))
            subprocess.run(["ollama", "create", "small"], check=True, timeout=120, **options)
            yield f"http://{host}/v1"
        finally:
            server.terminate()


@pytest.fixture
def served(ollama, configure):
    keys = {"provider": "openai", "model": "small", "base_url": ollama, "concurrency": 1}
    return configure("[voting]\nmax_tokens = 8", "a", "b", **keys)


def test_a_run_keeps_its_token_limit_and_leaves_out_a_cut_prompt(served):
    Path("quiz.csv").write_text(f"question,answer\nCount from 1 to 100.,100\n{'so ' * 600}What is 1 + 1?,2\n")
    (run,) = arena.run("quiz.csv", "a", max_tokens=6, budget=1)
    assert (run["status"], run["counts"]["truncated"], run["counts"]["ungraded"]) == ("done", 1, 1)
    calls = stored(served, Call)
    assert (max(call.output_tokens for call in calls), max(call.input_tokens for call in calls)) == (
        6,
        CONTEXT,
    )


def test_a_judged_run(served):
    (run,) = arena.run(write_quiz(1, answers=False), "a", judge="b", max_tokens=8)
    assert run["status"] == "done"
    assert any(call.purpose == "judge" and call.text.startswith("{") for call in stored(served, Call))


def test_a_battle_and_log_probabilities(served):
    turn = play_and_vote(served).turns[0]
    assert turn.a.text and turn.b.text and all(call.cost_usd for call in stored(served, Call))
    assert len(ask(served.models.get("a"), max_tokens=1, top_logprobs=5).top_logprobs) > 1
