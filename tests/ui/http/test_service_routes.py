from prometheus_client.parser import text_string_to_metric_families

from tests.support.databases import Postgres


def metrics(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {
        (one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples
    }


def test_models_are_listed_without_their_addresses_or_keys(configure, open_api):
    configure("a", api_key_env="MY_KEY")
    listed = open_api().get("/api/v1/models")
    assert [(model["name"], model["price"]["input"]) for model in listed.json()["models"]] == [("a", 1)]
    assert "127.0.0.1" not in listed.text
    assert "MY_KEY" not in listed.text


def test_metrics_count_requests_by_route_and_show_the_stored_state(configure, either_database, open_api):
    configure("a", "b")
    api = open_api()
    battle = api.post("/api/v1/battles", json={"prompt": "Hello"}).json()
    api.post(f"/api/v1/battles/{battle['id']}/vote", json={"winner": "a"})
    api.post("/api/v1/runs", json={"benchmark": "starter", "models": ["a"]})
    found = metrics(api)
    assert found["arena_http_requests_total", "/api/v1/battles/{battle_id}/vote", "200", "POST"] == 1
    assert (found["arena_live_votes",], found["arena_calls_last_hour",]) == (1, 2)
    assert (found["arena_runs", "queued"], found["arena_workers",]) == (1, 0)


def test_health_follows_the_database(postgres, open_api, monkeypatch):
    with Postgres() as own:
        monkeypatch.setenv("ARENA_DATABASE_URL", own.new_database())
        api = open_api()
        own.stop()
        down = api.get("/healthz")
        assert (down.status_code, metrics(api)["arena_database_up",]) == (503, 0)
        assert str(own.port) not in down.text
        own.start()
        assert api.get("/healthz").json() == {"status": "ok"}


def test_a_bugs_text_reaches_the_log_and_not_the_caller(api, monkeypatch):
    def fail():
        raise RuntimeError("a private detail")

    logged = []
    monkeypatch.setattr(
        "arena_ui.http.frame.log.error", lambda message, exc_info: logged.append(str(exc_info))
    )
    api.app.add_api_route("/fail", fail)
    failed = api.get("/fail")
    assert (failed.status_code, "private" in failed.text, logged) == (500, False, ["a private detail"])
