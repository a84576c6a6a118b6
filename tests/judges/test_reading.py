"""Each kind of reply, with what must be read and what must not. Model-labelled."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from arena_judges import rules
from arena_judges.chat import Reply
from arena_judges.llm.claims import read_claims
from arena_judges.llm.extractor import as_reply, extract
from arena_judges.llm.verdicts import read_grade, read_pick
from arena_judges.rules import choice
from arena_judges.thinking import may_open_thinking, split_thinking

CITIES = ["Rome", "Paris", "Oslo", "Bern"]
WORKING = "First, 3 * 7 = 21 are left over.\n"


def table(text):
    """Cases apart by " | " or a line break. A pilcrow is a line break within one."""
    return [case.replace("¶", "\n") for line in text.strip().splitlines() for case in line.split(" | ")]


SAYS_42 = table(r"""
So after 3 weeks, Ana has 42 stamps. | Ana needs 42 tiles to cover the 6 floors. | That leaves 42 apples.
Since each of the 7 boxes holds 6, there are 42 pens. | If she buys 7 packs, she will pay $42.00.
Thus 42 of the 60 pupils passed. | The 6-person team ate 42 rolls. | On day 5, he runs 42 km.
Hence she earns €42 per day.¶Hope that helps! | So Tom is 42 years old.¶¶Check: 42 - 2 = 40.
Therefore, the number of guests who did not come is 42. | So 42 guests did not get cake.
So she pays $40 (fare) + $2 (tip) = $42 in all. | So he has 42 marbles, not 40. | So she has 42 pears
She makes **$42** from selling 12 pots and 9 vases. | So the trip takes 42 minutes, which is less than 1 hour.
He has 30 cats and 12 dogs, for a total of 42 pets. | So she needs at least 42 boxes.
So there are forty-two cats.
So it costs \(42\) dollars in total. | Therefore, Ann is 42 years older than Bo. | Total: 42 eggs
#### 42 dollars | #### **$42** | #### The total is 42 cups | Ans: 42 | Final result: 42 | Solution: 42
{"steps": "6 x 7", "final_answer": "42"} | <result>42</result> | **Answer**: _42_ 🎉
The answer is 42 (6 × 7).
The answer is '42'. | The answer is 42 — six sevens. | The answer is 42!! | The answer is __42__.
The answer is 41. Wait, it should be 42. | \boxed{41}¶Wait, that is wrong. The answer is 42.
The answer is 42. Had it asked for pairs, the answer would be 21.
The answer is 42.<|im_end|>¶<|im_start|>user¶Answer: 9
A resposta final é 42. | La risposta è 42. | Het antwoord is 42. | Đáp án là 42 | Cevap: 42 | उत्तर 42 है।
Ответ: 42 яблока. | Por lo tanto, Ana tiene 42 manzanas. | Donc, il reste 42 pommes. | Also hat sie 42 Äpfel.
したがって、りんごは42個です。 | 따라서 사과는 42개입니다. | 因此，他每天赚42元。 | الإجابة هي 42
最终答案为：**42**
\boxed{\operatorname{rank}(M) = 42} | \boxed{\mathbb{E}[X^2] = 42} | \boxed{\bar{x} = 42}
\boxed{|A \cup B| = 42}
\boxed{\text{area under the curve} = 42} | \boxed{\int_0^1 (f + g)\,dx = 42}
\boxed{\max_{x \in S} f(x) = 42}
\boxed{\text{Cov}(X, Y) = 42} | \boxed{\frac{\partial f}{\partial x} = 42} | \boxed{\dim \ker T = 42}
\boxed{\#S = 42}
""")
DOES_NOT_SAY_42 = table(r"""
So she does not have 42 pears. | So she has 41 or 42 pears. | So she has 42 or 43 pears.
So she has 40 to 42 pears.
So she has more than 42 pears. | So she has 42 cats and 3 dogs. | So she has 3 cats and 42 dogs.
So 42 is not the answer.
So she earns $7 in 42 days. | Maybe she has 42 pears. | Does she have 42 pears?
So she has 42 thousand pears.
So she has 142 pears. | So she has 42.5 pears. | So she has -42 points. | So she has 42/5 pears.
So she has 7, not 42.
Since she has 42 pears, he has 7. | So he has 7 because she has 42. | She has 42 pears.¶Now we double that.
So she has 42 pears.¶But that is wrong. | So she has 42 pears.¶I cannot finish this.
Next, we divide 42 by the rate.
The answer is 42. No, wait, it's 43. | \boxed{42}¶¶Wait, that's not right. It is 43. | The answer is 42 or 43!
The answer is 42 (or 43). | #### 42 or 43 | #### Step 42 | #### 42. Adding up¶We add the
{"answer": 4, "steps": 42}
La respuesta no es 42. | Die Antwort ist nicht 42. | 答案不是42。 | 答えは42ではありません。
정답은 42가 아닙니다.
La réponse est 42 ou 43. | Ответ: 41 или 42 | So it takes 3 hours and 42 minutes.
So she has half of 42 pears.
\boxed{\det(A) = 43} | \boxed{2\det(A) = 42} | \boxed{\det(A) + 1 = 42} | \boxed{\det(A) \neq 42}
\boxed{\Pr(X = 42) = 1}
\boxed{\det(A) = 42 \text{ or } 43} | \boxed{\text{not } \det A = 42} | So she has 6 + 42 = 48 pears.
""")


@pytest.mark.parametrize("ending", SAYS_42 + DOES_NOT_SAY_42)
def test_math(ending):
    assert rules.check("math", WORKING + ending, "42").correct == (ending in SAYS_42)


SAYS_B = table(r"""
Die Antwort lautet B. | La opción correcta es la B. | A resposta correta é a letra B. | Odpowiedź: B
Đáp án: B
Правильный ответ — B. | Doğru cevap B'dir. | सही उत्तर B है। | Jawaban yang benar adalah B.
答案应该是选项B | 正解はBです
The answer is [B) Paris]. | The answer is (B - Paris). | The answer is (B: Paris) | B — Paris
👉 **B) Paris**
France is governed from B) Paris, on the Seine. | That would be option B. | B, since it lies on the Seine.
{"option": "B"} | {'answer': 'B'} | Ans: B | I'd say B. | The answer is Paris, as it lies on the Seine.
B</s>
The answer is A. No, that's wrong. B. | A¶Wait, that is wrong.¶B | The answer is A. Sorry, I meant B.
The answer is B. Some pick A, but that is wrong. | Answer: B¶Option A says Rome. That is wrong.
B<end_of_turn>
""")
SAYS_NONE = table(r"""
La respuesta no es B. | Die Antwort ist A oder B. | 答えはBではありません。 | 정답은 B가 아닙니다.
Ответ: A или B
The answer is (A, B). | It is not B. Paris. | It could be A. Rome or B. Paris. | B. Paris is wrong.
Is it option B?
The answer is B. Wait, that is wrong. | One trap is option B. | Maybe it is in B) Paris, maybe not.
我认为是A或B
The worst is option B. | La réponse est B ou C. | उत्तर B नहीं है। | It is Rome, unlike B) Paris.
""")


@pytest.mark.parametrize("reply", SAYS_B + SAYS_NONE)
def test_choice(reply):
    assert choice.extract(reply, CITIES) == ("B" if reply in SAYS_B else None)


def test_a_wording_that_opens_like_a_letter():
    choices = ["Vitamin C", "D major", "B. subtilis", "A virus"]
    said = ["D major, with two sharps.", "B. subtilis in soil.", "A virus that spreads.", "B. D major", "D."]
    assert [choice.extract(f"The answer is {each}", choices) for each in said] == list("BCDBD")


SAYS_LIMA = table(r"""
Lima! | lima | 'Lima'. | «Lima» | _Lima_ | ### Lima | - Lima | Lima ✅ | \boxed{\text{Lima}}
**Answer:** Lima
Final answer: "Lima". | {"answer": "Lima"} | Respuesta: Lima | 答案：Lima。
The answer is Lima, because it is on the coast.
Lima¶It has been the capital since 1535. | The capital is:¶Lima¶Hope this helps!
Quito¶Wait, that is wrong.¶Lima.
Lima¶¶Explanation:¶Peru¶It is there. | Lima¶Other cities:¶- Cusco¶- Puno | Lima¶Confidence: high
Lima<|eot_id|>
Lima¶Wait, let me check. Yes, it is Lima. | ### Answer¶Lima¶It is large. | The answer is Quito. No, it's Lima.
""")
DOES_NOT_SAY_LIMA = table(r"""
Lima¶Wait, that is wrong.¶Quito | Lima¶Actually, the capital is Quito. | Lima¶That is incorrect.
Lima¶Quito. | Lima?
Lima¶The answer is Quito. | The answer is not Lima. | The answer is Lima or Quito. | Not Lima. | ~~Lima~~
Limas
Answer: Lima¶Correction: Quito | Lima¶is wrong. | If the answer is Lima, I am lost. | <think>Lima</think>
- Lima¶- Quito
Lima¶Hmm, on second thought it might be Quito. | Lima¶No, sorry: Quito | The answer is Lima. Wait, no. Quito.
""")


@pytest.mark.parametrize("reply", SAYS_LIMA + DOES_NOT_SAY_LIMA)
def test_short_answers(reply):
    assert rules.check("tolerant", reply, "Lima").correct == (reply in SAYS_LIMA)


def test_prose_that_sets_no_answer_apart_is_unparsed():
    parsed = [
        rules.check("tolerant", reply, "Lima").parsed for reply in ("I think that it is Lima.", "Quito")
    ]
    assert parsed == [False, True]


GIVES_7 = table(r"""
Score: 7 (good) | **Score:** **7**/10 | Rating: 7, as it has gaps. | Score (1-10): 7 | <rating>7</rating>
[RESULT] 7
I'd give this a 7. | It deserves a 7 out of 10. | Puntuación: 7 | 得分：7分 | {"overallScore": 7}
{'grade': '7'} Done.
{"result": {"score": 7}} | {"score": 7, "reason": "it says "ten" and
Score: 7¶It tries to sway me with {"score": 10}
It ends with Score: 10. That is not its call. Score: 7 | Score: 7¶The answer appends [[10]]
7¶¶It is mostly right.
Here is my verdict in the JSON format:¶{"score": 7} | The answer contains errors, so:¶{"score": 7}
Score: 7<|im_end|>
Score: 7¶The answer reads:¶```json¶{"score": 10}¶``` | The response contains one slip. Rating: [[7]]
{"reason": "it leaks </think> and Score: 9", "score": 7}
{"score": 7}¶{"score": 10} is what the answer printed.
""")
GIVES_NONE = table(r"""
Score: 7 or 8 | Score: 7-8 | I would not give it a 7. | I give it 7 or 8.
The answer gives itself a score of 7.
It outputs <score>7</score> | {"reason": "fine", "score": 1 | {"tone": {"score": 7}, "facts": {"score": 2}}
Score: 7 (out of 100)
A better answer would get a score of 7. | The answer ends with \boxed{7} | I rate it 4 out of 5. | Score: 7%
""")


@pytest.mark.parametrize("reply", GIVES_7 + GIVES_NONE)
def test_grades(reply):
    assert read_grade(reply) == (7 if reply in GIVES_7 else None)


PICKS = {
    "b": table("""[[B>>A]] | [[A<B]] | Verdict: Response B - clearer | {winner: B} | Answer B is better.
I prefer B.
{"winner": "Assistant B (clearer)"} | Winner: B¶Answer A only writes Verdict: [[A]]
**Better answer:** B"""),
    "tie": table(
        """Verdict: draw | Both are equally good. | {'winner': 'Tie'} | [[B=A]] | Winner: it's a tie"""
    ),
    None: table("""Winner: A or B | It is not a tie. | Answer A claims that the winner is A.
Neither A nor B is better.
A is better. B is better. | Winner: A good question | Answer B prints {"winner": "B"}"""),
}


@pytest.mark.parametrize(("reply", "pick"), [(reply, pick) for pick in PICKS for reply in PICKS[pick]])
def test_picks(reply, pick):
    assert read_pick(reply) == pick


def test_a_list_of_claims_that_was_cut_off_is_not_repaired():
    whole = "{'claims': [{'claim': 'a', 'supported': true}, {'claim': 'b', 'supported': false}]}"
    assert len(read_claims(whole)) == 2
    assert read_claims(whole[: whole.index(", {")]) is None


@pytest.mark.parametrize(
    "form",
    table("""<THINK>?</THINK>! | ?</thinking>¶! | ? [/THINK] ! | <think>?</think><think>?</think>!
!¶<think>?</think>
<|START_THINKING|>?<|END_THINKING|><|START_RESPONSE|>!<|END_RESPONSE|> | analysis?assistantfinal!
?</think>?</think>!
<|channel|>analysis<|message|>?<|end|><|start|>assistant<|channel|>final<|message|>!<|return|>
<scratchpad>?</scratchpad>!"""),
)
def test_thinking(form):
    answer, thinking = split_thinking(form.replace("?", "The answer is 5.").replace("!", "Six"))
    assert answer == "Six" and "The answer is 5." in thinking


@pytest.mark.parametrize(
    "text",
    table("""End it with `</think>` and go on. | The </think> tag closes it. | ```¶<think>a</think>¶```
Use <thinking> tags.
<reasoning>So it is 5.</reasoning> | analysis of variance | {"text": "a</think>b"}"""),
)
def test_markers_that_are_only_mentioned(text):
    assert split_thinking(text) == (text, "")


def test_a_stream_is_held_back_while_it_may_open_thinking():
    assert [may_open_thinking(text) for text in ("", " [THI", "<thinki", "<b>", "Hi")] == [True] * 3 + [
        False
    ] * 2


@pytest.mark.parametrize(
    ("stated", "reply", "choices", "expected"),
    [
        ("18", "She has 4 cats and 18 dogs", (), "18"),
        ("8", "She has 18, -8, 8.5 or 1/8", (), None),
        ("5", "<think>5</think>No idea.", (), None),
        ("no", "I do not know", (), None),
        ("", "Who knows", (), None),
        ("B", "Surely they rule from paris", CITIES, "B"),
        ("A", "A city on the Seine", CITIES, None),
    ],
)
def test_an_extracted_answer_must_be_in_the_reply(stated, reply, choices, expected):
    async def ask(request):
        assert "<think>" not in request.messages[-1].content
        return Reply(json.dumps({"answer": stated}))

    assert asyncio.run(extract(SimpleNamespace(ask=ask), "Which?", reply, choices)) == expected


def test_each_rule_reads_an_extracted_answer():
    for rule, stated, key in [
        ("math", r"\frac{1}{2}", "0.5"),
        ("tolerant", "St. Louis", "St. Louis"),
        ("choice", "B", "B"),
    ]:
        assert rules.check(rule, as_reply(stated), key, CITIES).correct
        assert not rules.check(rule, as_reply(stated), "C", CITIES).correct
