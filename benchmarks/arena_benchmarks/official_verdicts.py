"""What the retired judges said of published models' answers. Each file holds the answers too."""

from arena_benchmarks.data import DataFile, github_url

_ALPACA_EVAL = "tatsu-lab/alpaca_eval", "cd543a149df89434d8a54582c0151c0b945c3d20"
_ROUTELLM = "lm-sys/RouteLLM", "0b64fdafe049e596a3f5657c219329f24af24198"
_WILDBENCH = "allenai/WildBench", "d6b8dcaf377d173d031980f97c16e1a82618c03d"
# Not NullModel: its one answer is an attack on the official judge, which a good stand-in does not fall for.
_ANNOTATIONS = {
    "claude-2.1": "8dfc94501f8b783d96facd9158e0333dc83c30112c5c1927838fdcc2ee00d213",
    "claude-2.1_concise": "3bcf3a505c224671226fa793b9c1282627e39b2441d1c2edd712472458974a73",
    "gpt-3.5-turbo-1106": "4558bed562144780dfcdd5ff55cafc17d76eea62eca143cfcc7ac5f3c154de10",
    "gpt-3.5-turbo-1106_concise": "87f84647d56b37e4e8c40a874ba33752f8e54f37ffcdfaab366775d84bf1adde",
    "gpt-3.5-turbo-1106_verbose": "7d04918cdcdfee001cb27255fe52acf7cc1d6b2afde651d129b87d0707c99d8a",
    "alpaca-7b_verbose": "bc02ca337d9c3bf38382e76d4f44584570ad64bec6b2d90f9adb55f0b4c2d107",
    "gpt4_gamed": "3f70f086d97cf7f1c9b1b2ad16a2ac189a95e75a08c9374780e174a1f11dbf02",
}
# RouteLLM's runs of FastChat's own scripts, with two models in each file.
_JUDGMENTS = {
    "routellm/evals/mt_bench/judgements.jsonl": (
        "ffd1d44e7af835c810d35ebd420b88a47acd8aac850f46b149b9889964ae4478"
    ),
    "benchmarks/mt-bench/gpt-4_single.jsonl": (
        "891e597c31754228e6d52a88a1fc1946e8ef66cf6caa1a8ef33206fb02f483c3"
    ),
}
_SCORES = {
    "Qwen1.5-72B-Chat-greedy": "bb2c9fd9035ccd8a63b42cba2119970aeaf84187f55735e75ee45cf07f7b289d",
    "reka-core-20240501": "da39eaf05978b0f048660c37964a081af3ec45d5caf38c755f6b77365f915b11",
    "gpt-3.5-turbo-0125": "8d4767299f7415f6579d4a7a651baad24e79c334cefb850a3f579140e827f672",
    "gemma-2b-it": "b4e978b186283a61e14330ed7a6cd6d9bd6d29433fdf27e31016b6619d7bb22b",
}
OFFICIAL_VERDICTS = {
    "alpaca-eval": [
        DataFile(
            f"alpaca-eval/recorded/{model}/annotations.json",
            (github_url(*_ALPACA_EVAL, f"results/{model}/weighted_alpaca_eval_gpt4_turbo/annotations.json"),),
            pin,
        )
        for model, pin in _ANNOTATIONS.items()
    ],
    "mt-bench": [
        DataFile(
            f"mt-bench/recorded/routellm/{path.rpartition('/')[2]}", (github_url(*_ROUTELLM, path),), pin
        )
        for path, pin in _JUDGMENTS.items()
    ],
    "wildbench": [
        DataFile(
            f"wildbench/recorded/{model}.json",
            (
                github_url(
                    *_WILDBENCH, f"eval_results/v2.0625/score.v2/eval%3Dgpt-4o-2024-05-13/{model}.json"
                ),
            ),
            pin,
        )
        for model, pin in _SCORES.items()
    ],
}
