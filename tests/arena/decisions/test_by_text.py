from tests.support.judged import command, one_run, write


def test_a_log_is_joined_to_a_run_of_ours_by_the_questions_text():
    questions = [{"id": n + 1, "question": f"Say  {n}.", "answer": str(n)} for n in range(5)]
    answers = write("a.jsonl", [{"id": n + 1, "response": str(n % 2 * n)} for n in range(5)])
    ours = one_run("import", "answers", write("q.jsonl", questions), answers, "--model", "a")
    rows = [
        {"doc_id": n, "doc": {"question": f"Say {n}."}, "target": str(n), "resps": [[str(n)]]}
        | {"filtered_resps": [str(n)], "exact_match": 1}
        for n in range(4)
    ]
    log = one_run("import", "log", write("samples.jsonl", rows), "--model", "b")
    for theirs in (log, one_run("rescore", log["id"], "--rule", "tolerant")):
        found = command("compare", ours["id"], theirs["id"])
        assert (found["n"], found["difference"]) == (4, 25)
        assert [(item["id"], item["response_a"], item["response_b"]) for item in found["items"]] == [
            ("3", "0", "2")
        ]
    assert command("compare", log["id"], ours["id"])["difference"] == -25
