"""The words by which a reply states, denies, hedges or withdraws an answer, as parts of patterns."""


def _any(spaced: str, unspaced: str = "") -> str:
    """Any of these. Those of scripts that put no spaces around words need no word boundary."""
    whole = "|".join(word.replace("_", " ") for word in spaced.split())
    return (
        rf"(?:(?<![^\W\d_])(?:{whole})(?![^\W\d_])" + "".join(f"|{part}" for part in unspaced.split()) + ")"
    )


SURELY = r"(?:most likely|likely|probably|clearly|therefore|thus|then|indeed|actually|definitely|still)"
IS = (
    rf"(?:,? {SURELY},?)? (?:is|are|(?:would|should|must|will|has to|(?:seems"
    rf"|appears) to)(?: {SURELY})? be)\b"
    rf"(?:,? {SURELY},?)?"
)
# "Answer", "correct" and "is" in other languages.
ANSWER = _any(
    """respuesta resposta risposta r[ée]ponse (?:end)?antwort antwoord ответ відповідь отговор odpowiedź
    odpověď odgovor ceva[pb]ı? yanıt jawaban(?:nya)? jawapan(?:nya)? đáp_án đáp_số câu_trả_lời svar(?:et)?
    vastaus válasz răspuns(?:ul)? απάντηση jibu sagot (?:ال)?[إا]جابة (?:ال)?جواب پاسخ ה?תשובה""",
    "उत्तर जवाब উত্তর பதில் விடை సమాధానం คำตอบ 정답 답변 (?<![가-힣])답 答え 正解 解答 回答 答案 (?<![问回解])答",
)
CORRECT = _any(
    """correct[ae]? corret+a certa giusta esatta final[ea]? definitiva corect akhir(?:nya)? yang benar tepat
    đúng cuối_cùng الصحيحة? النهائية? صحیح نهایی הנכונה הסופית sahihi also somit daher
    donc quindi entonces""",
    "ที่ถูกต้อง",
)
COPULA = _any(
    """es est é è ist lautet is ser[íi]a serait ser[áa] sarà wäre jest to je är er on este
    adalah ialah là είναι
    это будет هي هو היא ni ay""",
    "คือ (?:应该|应当|应|就)?[是为為] は 은 는 है(?=[: ])",
)
CLOSING_COPULA = (
    r"(?:です|だ|である|になります|となります|입니다|이다|예요|이에요|है|हैं|होगा|است|'?[dt][ıiuü]r)"
)

NOT = _any(
    """not never cannot nicht kein\\w{0,2} pas não non niet не нет nie inte ikke
    değil(?:dir)? bukan tidak không
    no(?=_(?:es|son|ser|pued|tien|hay|est)) ليست? نیست לא δεν""",
    r"n't\b 不是 不为 不等于 不对 不正确 不能 并非 没有 无法 (?:では|じゃ)(?:な|あり) 아[니닙닌] नहीं ไม่",
)
OR = _any(
    "or o ou oder oppure или або lub albo nebo veya atau hoặc hay eller أو یا או ή",
    "或者? 还是 または もしくは あるいは か(?!ら) 또는 혹은 이?나(?= ) या(?= ) หรือ".replace(
        "(?= )", r"(?=\s)"
    ),
)
MAYBE = _any(
    """maybe perhaps possibly might unsure quizás? tal_vez talvez peut-être vielleicht forse возможно
    может_быть""",
    "可能是 也许 或许 かもしれ",
)
WRONG = _any(
    """wrong(?:ly)? incorrect\\w{0,2} mistaken falsch\\w{0,2} faux fausse errad[ao]
    sbagliat[ao] неверн\\w{1,2}
    неправильн\\w{1,2} salah yanlış""",
    "错误 错的 間違 誤り 오답 틀[린렸립] गलत",
)
THEREFORE = _any(
    """therefore thus hence so finally consequently overall altogether together in_total in_all in_conclusion
    in_summary por_lo_tanto por_tanto así_que entonces portanto logo donc ainsi quindi also daher somit
    insgesamt dus итак значит следовательно поэтому таким_образом итого jadi vậy""",
    "所以 因此 综上 一共 总共 故 したがって よって 따라서 그러므로 इसलिए अतः",
)

SECOND_THOUGHT = (
    r"(?:\b(?:wait|oops|sorry|hold on|correction|on second thoughts?|on reflection|scratch that|I meant?"
    r"|(?:let me|I) (?:correct|reconsider|take that back)|my (?:mistake|bad|apologies)|I was wrong"
    r"|I made an? (?:mistake|error)|espera|attendez|warte|подождите|стоп)\b"
    r"|(?:^|(?<=[.!?\n…—-] )|(?<=\n))(?:actually|no|nope|nein|non|нет),|不对|等等|更正|いや、)"
)
# Said of what came just before.
RETRACTION = (
    r"(?:\b(?:that|this|which|it)(?: answer| result)?(?:'s| is| was| would be| seems| looks)"
    r" (?:\w+ly )?(?:wrong|incorrect|mistaken|a mistake|an error|not (?:quite )?(?:right|correct|it))\b"
    r"|\b(?:that|this) (?:can't|cannot|isn't|doesn't seem)(?: be)? (?:right|correct)"
    r"|\b(?:I was wrong|scratch that|ignore that|I take (?:that|it) back|my mistake"
    r"|I made an? (?:mistake|error))"
    r"|(?:eso es|c'est|das ist|это) (?:incorrecto|faux|falsch|неверно)|不对|错了)"
)
COURTESY = (
    r"(?:hope|let me know|feel free|happy to|glad to|anything else|would you like|do you (?:want|need)|thank"
    r"|good luck|cheers|enjoy|^\W*(?:done|sure|ok(?:ay)?|easy|qed)\W*$|希望|espero|j'espère|hoffe|надеюсь)"
)
