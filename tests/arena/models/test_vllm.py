import asyncio
import os
import signal
import subprocess

import pytest

from arena_judges.chat import ModelUnusable
from tests.support import vllm_stand_in
from tests.support.asking import ask, ask_all
from tests.support.command import ARENA, arena
from tests.support.vllm_stand_in import launches
from tests.support.waiting import is_alive, wait_until


@pytest.fixture
def stand_in(home, tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_VLLM", str(vllm_stand_in.install(tmp_path)))


def all_stopped(launch):
    return not any(map(is_alive, launch["pids"]))


def test_the_first_call_launches_vllm_and_closing_stops_it(stand_in, configure, home):
    sizes = {
        "tensor_parallel_size": 2,
        "data_parallel_size": 2,
        "gpu_memory_utilization": 0.8,
        "max_model_len": 4096,
    }
    more = {"devices": [0, 1, 2, 3], "vllm_args": ["--dtype", "half"], "price": {"gpu_hour": 900}}
    service = configure("judge", model="org/big", base_url=None, **sizes, **more)
    client = service.models.get("judge")
    assert launches(home) == []
    assert all(reply.text for reply in ask_all(client, "abc"))
    (launch,) = launches(home)
    command = " ".join(launch["arguments"])
    assert command.startswith("serve org/big --dtype half --host 127.0.0.1 --port ")
    assert all(f"--{key.replace('_', '-')} {value} " in command for key, value in sizes.items())
    assert launch["env"]["VLLM_API_KEY"] not in command
    assert launch["env"]["CUDA_VISIBLE_DEVICES"] == "0,1,2,3"
    alone = ask(client)
    assert alone.cost_usd == pytest.approx(alone.latency, abs=0.05)  # four GPUs make a dollar a second
    service.close()
    wait_until(lambda: all_stopped(launch))
    assert "Stopped cleanly" in (home / "servers" / "judge.log").read_text()


def test_a_server_that_dies_is_launched_again(stand_in, configure, home, monkeypatch):
    monkeypatch.setattr("arena.models.retry.FIRST_DELAY", 0.1)
    client = configure("judge", base_url=None).models.get("judge")
    ask(client)
    os.kill(launches(home)[0]["pids"][0], signal.SIGKILL)
    assert ask(client).text
    assert len(launches(home)) == 2
    assert all_stopped(launches(home)[0])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_shares_the_server_of_the_command_which_takes_it_along(stand_in, configure, home, ending):
    service = configure("judge", base_url=None)
    with subprocess.Popen([*ARENA, "vllm", "judge"], stderr=subprocess.PIPE, text=True) as command:
        try:
            assert any("is ready at http://127.0.0.1" in line for line in command.stderr)
            assert ask(service.models.get("judge")).text
            service.close()
            (launch,) = launches(home)
            assert all(map(is_alive, launch["pids"]))
            assert [path.stat().st_mode & 0o077 for path in (home / "servers").glob("*.json")] == [0]
        finally:
            command.send_signal(ending)
        assert command.wait() == (0 if ending == signal.SIGINT else -ending)
    wait_until(lambda: all_stopped(launch))
    assert ask(service.models.get("judge")).text
    assert len(launches(home)) == 2


def test_a_failed_start_shows_the_log_without_the_key(stand_in, configure):
    configure("judge", model="too-big", base_url=None)
    said = arena("vllm", "judge", status=1).stderr
    assert "CUDA out of memory" in said
    assert "api_key [key]" in said


def test_without_vllm_or_a_gpu_the_message_says_what_to_install(configure, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ModelUnusable, match=r"(?s)pip install vllm.*NVIDIA GPU.*base_url"):
        asyncio.run(configure("judge", base_url=None).models.get("judge").prepare())
