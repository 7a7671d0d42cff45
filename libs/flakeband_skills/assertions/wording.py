"""Whether a text says something, in any script, and whether it denies it."""

import re
import unicodedata
from collections.abc import Iterator

# Scripts that put no space between words: Thai, Lao, Khmer, kana and Han.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Latin, Greek and Cyrillic, in which a fact must begin a word.
_LETTER = "[a-z\u00df-\u024f\u0370-\u052f]"
_PLAIN = str.maketrans("‘’“”‐–−", "''\"\"---", "*`\u200b")
_SPELLINGS = [
    (re.compile(r"\bcan(?:'t|not)\b"), "can not"),
    (re.compile(r"\bwon't\b"), "will not"),
    (re.compile(r"n't\b"), " not"),
    (re.compile(r"(?<=\d),(?=\d{3}\b)"), ""),
]
# As in "it has not, as of today, shipped".
_ASIDE = re.compile(r"\b((?:has|have|had|is|was|are|were|did|will) not), [^,.;]{1,30},")
_CLAUSE_END = re.compile(
    r"[;:!?。、\n—()]|[,.](?!\d)| - |\b(?:but|and|so|because|however|although|though|since)\b"
    r"|但|不过|而且|而是|所以|因为"
)
_NOT_A_DENIAL = re.compile(
    r"\b(?:not (?:only|just)|no (?:problem|worries|doubt|later than)|(?:do not|not to) worry"
    r"|or not)\b"
    r"|不仅|不但|不久|不错|不好意思|不客气|[不无][用必需]?担心|没有?问题|没错|未来|无论|无线"
)
_NEGATOR = (
    r"(?:\b(?:not|no|never|neither|nor|none|nothing|unable to|yet to|failed to|nicht"
    r"|keine?[nmr]?|pas|jamais|nunca|não|не|нет)\b|[不没沒未无無]|并非)"
)
_NEGATION = re.compile(rf"{_NEGATOR}|\bwithout\b")
# A negator reaches over three words, or four characters where there are no spaces.
_NEAR = re.compile(rf"(?:(?: [^ {_UNSPACED}]+){{0,3}} ?|[{_UNSPACED}]{{0,4}})\W?")
# After these it reaches to the end of the clause.
_DOUBT = re.compile(
    rf"{_NEGATOR}(?: \w+){{0,2}} (?:true|sure|confirm|verify|say|tell|know|think|believe|mean)\b"
    rf"|\bwhether\b|是否|{_NEGATOR}.?(?:确认|确定|知道|清楚)"
)
_DENIED_AFTER = re.compile(r"\"?[:?] ?(?:no|false|否)(?:$|[.,;!。\n}])|し?(?:てい)?(?:ません|ない)")


def normal(text: str) -> str:
    """Without differences of case, width, spacing, quotes, Markdown emphasis and contraction."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    text = re.sub(r"[^\S\n]+", " ", text).strip()
    return re.sub(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])", "", text)


def contains(text: str, part: str) -> bool:
    return any(_places(normal(text), part))


def asserts(text: str, fact: str) -> bool:
    """Whether the fact stands in the text at least once without being denied."""
    text = normal(text)
    return any(not _denied(text, place) for place in _places(text, fact))


def is_negative(sentence: str) -> bool:
    return bool(_NEGATION.search(_NOT_A_DENIAL.sub(" ", normal(sentence))))


def clauses(text: str) -> list[str]:
    return [part.strip() for part in _CLAUSE_END.split(normal(text)) if part.strip()]


def _places(text: str, part: str) -> Iterator[re.Match[str]]:
    """ "paid" is not in "unpaid", nor 123 in 1234; "refund" is in "refunded"."""
    part = normal(part)
    if not (words := part.split()):
        return iter(())
    pattern = r"[\s_-]+".join(map(re.escape, words))
    if part[0].isdigit():
        pattern = rf"(?<!\d)(?<!\d[.,])(?<!^-)(?<!\s-){pattern}"
    elif re.match(_LETTER, part):
        pattern = f"(?<!{_LETTER}){pattern}"
    if part[-1].isdigit():
        pattern += r"(?!\d|\.\d*[1-9])"
    elif re.fullmatch(f"{_LETTER}{{1,3}}", words[-1]):
        pattern += f"(?=s?(?!{_LETTER}))"
    return re.finditer(pattern, text)


def _denied(text: str, place: re.Match[str]) -> bool:
    before = _ASIDE.sub(r"\1", text[max(0, place.start() - 200) : place.start()])
    before = _CLAUSE_END.split(before)[-1]
    before = _NOT_A_DENIAL.sub(",", before).rpartition(",")[2]
    if _DOUBT.search(before) or _DENIED_AFTER.match(text, place.end()):
        return True
    negators = list(_NEGATION.finditer(before))
    # "I cannot look it up without an order number" asks for one.
    if not negators or (negators[1:] and negators[-1][0] == "without"):
        return False
    return bool(_NEAR.fullmatch(before, negators[-1].end()))
