import asyncio
import json
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arena import background
from arena.models.hosting import weights
from arena_judges.chat import ContextOverflow, ModelUnusable
from tests.support.asking import ask, request, stream
from tests.support.waiting import is_alive, wait_until

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COLOUR = "Which is a colour? A) blue B) seven. Reply with one letter."


def test_with_no_settings_there_are_two_weak_local_models(service):
    assert service.models.names() == ["smollm2-135m", "smollm2-360m"]
    assert service.models.get(service.models.default_judge()).is_weak


def test_the_real_model_answers_streams_and_keeps_to_constraints(local_models, service):
    client = service.models.get("smollm2-135m")
    pieces, reply = stream(client, "What is the capital of France?", max_tokens=8)
    assert "Paris" in "".join(pieces) == reply.text
    assert (reply.usage.output_tokens, reply.cost_usd, reply.dropped) == (8, 0, ())
    # vLLM, on the unconverted weights, gives 48 prompt tokens and these candidates.
    first = ask(client, COLOUR, max_tokens=1, top_logprobs=3)
    assert first.usage.input_tokens == 48
    assert first.top_logprobs == pytest.approx({"A": -1.14, "I": -1.88, "The": -1.99}, abs=0.3)
    assert ask(client, choices=('"é"', "[[7]]")).text in ('"é"', "[[7]]")
    schema = {
        "type": "object",
        "properties": {"score": {"enum": [7]}},
        "required": ["score"],
        "additionalProperties": False,
    }
    assert json.loads(ask(client, json_schema=schema, max_tokens=60).text) == {"score": 7}
    assert asyncio.run(client.count_tokens("The sky is blue.")) == 5
    with pytest.raises(ContextOverflow):
        ask(client, "word " * asyncio.run(client.context_limit()))
    url = background.wait(client.connection.open()).all[0].url
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}/chat/completions", b"{}")


def test_a_voter_gets_a_slot_while_a_run_fills_its_own(local_models, configure):
    keys = {
        "provider": "local",
        "model": str(weights.cached_file(SMALL)),
        "base_url": None,
        "max_model_len": 2048,
    }
    client = configure("m", **keys, extra_body={"ignore_eos": True}).models.get("m")

    async def scenario():
        await client.prepare()
        run = [asyncio.create_task(client.ask(request(max_tokens=2000))) for _ in range(8)]
        await asyncio.sleep(0.2)
        await client.ask(request(max_tokens=2), live=True)
        return [call.done() for call in run]

    assert not any(asyncio.run(scenario()))


def test_the_server_dies_with_its_parent(local_models, configure):
    local(configure, SMALL)
    program = (
        "import asyncio, time; from arena.service import Service\n"
        "client = Service().models.get('m'); asyncio.run(client.prepare())\n"
        "print(client.connection.host._child.pid, flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert is_alive(child)
        parent.kill()
    wait_until(lambda: not is_alive(child))


def test_two_processes_that_start_together_convert_once(local_models, tmp_path, monkeypatch):
    known_good = weights.cached_file(SMALL).read_bytes()
    monkeypatch.setenv("ARENA_MODEL_CACHE", str(tmp_path / "cache"))
    program = (
        f"from arena.models.hosting.weights import *; gguf_file({SMALL!r}, lambda doing, **_: print(doing))"
    )
    run = partial(subprocess.check_output, text=True)
    with ThreadPoolExecutor() as pool:
        said = "".join(pool.map(run, [[sys.executable, "-c", program]] * 2))
    assert said.count("Converting") == 1
    assert weights.cached_file(SMALL).read_bytes() == known_good


@pytest.fixture
def hub(home, tmp_path, monkeypatch):
    """A hub on loopback with one GGUF file. It pauses halfway through until `go_on` is set."""

    class Files(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = self.path == "/some/repository/resolve/main/tiny.gguf"
            self.send_response(200 if found else 404)
            for header in (
                ("X-Repo-Commit", "0" * 40),
                ("ETag", "1"),
                ("Content-Length", len(server.file) * found),
            ):
                self.send_header(*header)
            self.end_headers()
            return found

        def do_GET(self):
            if self.do_HEAD():
                self.wfile.write(server.file[: len(server.file) // 2])
                server.go_on.wait(60)
                self.wfile.write(server.file[len(server.file) // 2 :])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.file, server.go_on = b"", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server
        server.shutdown()


def local(configure, model):
    return configure("m", provider="local", model=model, base_url=None, max_model_len=512).models.get("m")


def test_a_gguf_is_downloaded_with_progress(local_models, hub, configure, tmp_path, monkeypatch):
    hub.file = weights.cached_file(SMALL).read_bytes()
    monkeypatch.setenv("ARENA_MODEL_CACHE", str(tmp_path / "cache"))
    client = local(configure, "some/repository/tiny.gguf")
    preparing = background.start(client.prepare())
    wait_until(lambda: preparing.done() or f"% of {len(hub.file) / 1e6:.0f} MB" in (client.status() or ""))
    assert client.status().startswith("Downloading m: ")
    hub.go_on.set()
    preparing.result()
    assert client.status() is None
    assert ask(client, max_tokens=2).text


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ("some/other", "download of some/other from Hugging Face failed"),
        ("models/missing.gguf", "there is no file models/missing.gguf"),
        ("damaged.gguf", "may be damaged"),
        ("other-kind", "only plain Llama-type"),
    ],
)
def test_a_model_that_cannot_start_says_why_and_what_else_to_do(
    hub, configure, tmp_path, monkeypatch, model, why
):
    monkeypatch.setenv("ARENA_MODEL_CACHE", str(tmp_path / "cache"))
    (tmp_path / "damaged.gguf").write_text("GGUF")
    (tmp_path / "other-kind").mkdir()
    for name in ("config", "tokenizer", "tokenizer_config"):
        (tmp_path / "other-kind" / f"{name}.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ModelUnusable, match=f"{why}.*arena.toml"):
        ask(local(configure, model))
