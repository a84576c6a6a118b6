import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena_judges.rules import math
from arena_judges.rules.math import worker
from arena_judges.rules.verdict import Verdict

ROOT = Path(__file__).parents[3]
# Within every size guard, and far too slow to finish.
ENDLESS = "+".join(rf"\sqrt{{7^{{9000}}+{n}}}" for n in range(2, 60))


def script(tmp_path, body):
    path = tmp_path / "script.py"
    path.write_text(
        f"import sys\nsys.path.append({str(ROOT)!r})\nfrom arena_judges.rules import math\n{body}"
    )
    return [sys.executable, path]


def test_common_answers_need_no_sympy_and_no_worker(tmp_path):
    body = r"""
assert math.equivalent(r"(\frac{\sqrt{8}}{2}, (x+1)^2)", "(sqrt(2), x^2+2x+1)")
assert not math.equivalent(r"3\pi + i", "9.42") and not math.equivalent(r"\cot x", r"\ln 2")
print([name for name in sys.modules if name.endswith(("sympy", "math.worker"))])
"""
    assert subprocess.check_output(script(tmp_path, body), text=True).strip() == "[]"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_worker_is_limited_needs_no_main_guard_and_ends_with_a_killed_parent(tmp_path):
    body = r"""
assert math.equivalent(r"\ln 4", r"2\ln 2") and "sympy" not in sys.modules
print(math.worker.WORKER.process.pid, flush=True)
sys.stdin.read()
"""
    with subprocess.Popen(script(tmp_path, body), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        folder = Path("/proc", str(int(parent.stdout.readline())))
        assert str(worker.MEMORY_BYTES) in (folder / "limits").read_text()
        parent.kill()

    def running():
        try:
            return "(zombie)" not in (folder / "status").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not running()


@pytest.mark.parametrize(
    "answer", ["9^{9^{9^9}}", "(10^9)!", "9!!!!!!!!!", r"\binom{10^{12}}{10^{11}}", "e^{e^{e^9}}"]
)
def test_huge_values_are_unparsed_unless_written_alike(answer):
    assert math.check(rf"\boxed{{{answer}}}", "1") == Verdict(False, answer, parsed=False)
    assert math.check(rf"\boxed{{{answer}}}", answer).correct


def test_an_answer_past_the_time_limit_is_unparsed_and_the_next_is_checked():
    assert math.equivalent(r"\ln 9", r"2\ln 3")
    process = worker.WORKER.process
    assert not math.check(rf"\boxed{{{ENDLESS}}}", "1").parsed
    assert process.returncode == -worker.signal.SIGPROF
    assert math.equivalent(r"\ln 27", r"3\ln 3")


def test_threads_get_their_own_verdicts():
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: math.check(rf"\boxed{{\log_2 {2**n}}}", str(n - n % 2)).correct, range(40))
    assert list(found) == [n % 2 == 0 for n in range(40)]


def test_a_worker_that_cannot_start_is_an_error_not_a_verdict(tmp_path, monkeypatch):
    (tmp_path / "sympy.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="could not start SymPy"):
        worker.SympyProcess().compare(r"\ln 1", "0")


def test_code_in_an_answer_never_runs(tmp_path):
    answer = f"__import__('pathlib').Path('{tmp_path}/ran').touch()"
    assert not math.check(rf"\boxed{{\sin({answer})}}", answer).correct
    assert not (tmp_path / "ran").exists()
