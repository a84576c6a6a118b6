"""Needle in a haystack: one fact, hidden at each depth of texts of each length."""

import random

from arena_benchmarks.common.haystack import (
    Haystack,
    Puzzle,
    code_sentence,
    filler,
    made_up_words,
    secret_code,
)
from arena_benchmarks.records import Item, Setting


class Needle(Haystack):
    """One sentence, such as "The secret code for komabuti is 4417093.", is hidden among generated ones, and
    the reply is right if it holds the code. A run's page draws length by depth as a heat map. Kamradt hides a
    fixed sentence in essays and has a judge grade the reply. Our filler is plainer, so scores do not compare
    and no run is official.

    A length is in the tested model's own tokens, with 200 for the reply and the chat template. The prompt is
    sized by the server's tokenizer, or else estimated from one small billed call per task.
    `input_tokens_at_LENGTH` is the mean that the server reported. A prompt over the context limit, or cut in
    silence to below 70% of its tokens, is `ungraded` and never a miss. The score covers only what fitted, so
    compare models length by length.

    A run sends millions of tokens: price it with `--dry-run`. Replies get 128, so give a reasoning model
    more.
    """

    name = "needle"
    version = "2"
    description = "Finds one fact in a long text, by length and depth"
    licence = "generated, with no download; the method's own code is MIT"
    citation = "Kamradt 2023, Needle In A Haystack: Pressure Testing LLMs"
    settings = {
        "lengths": Setting("1000,2000,4000,8000,16000,32000", "context lengths, in tokens"),
        "depths": Setting("0,25,50,75,100", "where the fact is hidden, in percent of the text"),
        "repeats": Setting("3", "different facts for each length and depth"),
    }

    def load(self) -> list[Item]:
        return [
            self.item(f"{length}-{depth}-{repeat}", length, _tags(length, depth), depth=depth)
            for length in self.lengths
            for depth in self.numbers("depths", 0, 100)
            for repeat in range(self.repeats)
        ]

    def puzzle(self, item: Item, generator: random.Random, size: int) -> Puzzle:
        key, code = made_up_words(generator, 1)[0], secret_code(generator)
        sentences = filler(generator, size)
        sentences.insert(round(size * item.data["depth"] / 100), code_sentence(key, code))
        question = f"What is the secret code for {key}? Reply with the code only."
        return Puzzle(" ".join(sentences), question, [code])


def _tags(length: int, depth: int) -> dict[str, str]:
    return {"length × depth": f"{length} × {depth}%", "length": str(length), "depth": f"{depth}%"}
