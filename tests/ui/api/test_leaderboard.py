from arena.access.keys import create_key

CSV = "model_a,model_b,winner,voter\nx,y,model_a,ann\nx,y,tie,bob\n"
NO_KEY = {"Authorization": ""}


def test_uploaded_votes_reach_the_public_board(api):
    assert api.post("/api/v1/votes?pool=p", content=CSV).json()["added"] == 2
    form = {"files": {"file": ("v.csv", CSV)}, "data": {"pool": "p", "judge": "j"}}
    assert api.post("/api/v1/votes", **form).json()["judges"] == {"j": 2}
    board = api.get("/api/v1/leaderboard?pool=p", headers=NO_KEY).json()
    assert [(row["model"], row["votes"], row["rank"]) for row in board["models"]] == [
        ("x", 2, [1, 2]),
        ("y", 2, [1, 2]),
    ]
    assert api.get("/api/v1/leaderboard?pool=p&without_voter=ann").json()["votes"] == 1
    assert api.get("/api/v1/leaderboard?pool=p&without-voter=ann").json()["votes"] == 1
    (pool,) = api.get("/api/v1/pools").json()["pools"]
    assert (pool["name"], pool["votes"], pool["judges"], pool["imports"][1]["file"]) == (
        "p",
        2,
        {"j": 2},
        "v.csv",
    )
    assert "v.csv" not in api.get("/api/v1/pools", headers=NO_KEY).text
    assert api.get("/api/v1/leaderboard/history?pool=p").json()["history"]["moments"] == [1, 2]


def test_refusals(api):
    runner = {"Authorization": f"Bearer {create_key(api.service.store, 'ci', ['run'])['key']}"}
    assert api.post("/api/v1/votes?pool=p", content=CSV, headers=NO_KEY).status_code == 401
    assert api.post("/api/v1/votes?pool=live", content=CSV, headers=runner).status_code == 403
    assert api.get("/api/v1/leaderboard?without_voter=ann", headers=NO_KEY).status_code == 403
    assert api.get("/api/v1/leaderboard/history?without_voter=ann", headers=NO_KEY).status_code == 403
    bad = api.post("/api/v1/votes?pool=p&name=v.csv", content=CSV + "x,y,what,cy\n")
    assert bad.status_code == 422 and "v.csv, row 4" in bad.text
    assert api.get("/api/v1/leaderboard?pool=p").status_code == 404
    assert api.get("/api/v1/leaderboard?since=soon").status_code == 422
