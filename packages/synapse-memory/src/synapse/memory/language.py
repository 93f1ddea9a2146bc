"""How text becomes search terms: stems, shot ids, shorthand, and the dates that a question names."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from synapse.memory.shorthand import SHORTHAND

_STOP_WORDS = """a about after all also am an and any anything are as at be because been before being but by can
could d did didn do does doesn doing don for from get got had has have he her here him his how i if in into is isn it
its just ll m me much many my of on or our re s she should so some someone something t than that the their them then
there these they this those to uh um us ve was wasn we were what when where whether which while who whom whose why
will with would you your""".split()
# Words that frame a question, and seldom appear in its answer.
_FRAMING = """according decide decided discuss discussed discussing discussion happen happened mention mentioned note
notes opinion regarding said say summarise summarize summary talk talked talking tell think thought use used using
current currently latest now moment set"""
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|\d+(?:\.\d+)*|\p{Lu}?\p{Ll}+|\p{Lu}{2,}s\b|\p{Lu}+|\p{L}+"
_MARK = re.compile(
    r"(?<![a-z])(?:(sh|sq|sc|seq|ep)(?:ot|uence|ene|isode)?[ _#-]?|(v)(?:ersion )?)0*(\d{1,5})(?!\d)"
)
_SPELLED_OUT = dict(reversed(SHORTHAND))
_PRESENT = re.compile(r"\b(?:current(?:ly)?|now|latest|newest|these days|at the moment|still|final(?:ly)?)\b")
_DISCUSSION = re.compile(
    r"\b(?:summar|discuss|debat|talk|think|thought|opinion|view|conclu|agree|meeting|present)"
)

_MONTHS = "january february march april may june july august september october november december".split()
_MONTH = "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)])
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?:,? (?P<year>\d{4}))?"
_DATES = [
    re.compile(rf"\b{pattern}\b")
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"{_DAY} (?:of )?(?P<month>{_MONTH}){_YEAR}",
        rf"(?P<month>{_MONTH})\.? (?:the )?{_DAY}{_YEAR}",
        rf"(?:in|during|of|since|early|late|mid)[ -](?P<month>{_MONTH}){_YEAR}",
        rf"(?P<month>{_MONTH}),? (?P<year>\d{{4}})",
    )
]
_DAYS_AGO = {"today": (0, 0), "yesterday": (1, 1), "this week": (7, 0), "last week": (14, 1)}

Span = tuple[float, float]


@cache
def _analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.regex(_WORD))
    for step in (Filter.remove_long(60), Filter.lowercase(), Filter.ascii_fold()):
        builder = builder.filter(step)
    return builder.filter(Filter.custom_stopword(_STOP_WORDS)).filter(Filter.stemmer("english")).build()


def stems(text: str) -> list[str]:
    return _analyzer().analyze(text)


def marks(text: str) -> list[str]:
    """Shot, sequence and version ids in one spelling: `SH_020` and `shot 20` are both `sh20`."""
    return [
        (kind or version).replace("seq", "sq") + number
        for kind, version, number in _MARK.findall(text.lower())
    ]


def without_marks(lowered: str) -> str:
    return _MARK.sub(" ", lowered)


@cache
def framing() -> frozenset[str]:
    return frozenset(stems(_FRAMING))


@cache
def alternatives() -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    """For a run of stems, the other ways to say it."""
    found: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for short, meaning in SHORTHAND:
        one, other = tuple(stems(short)), tuple(stems(meaning))
        if one and other and one != other:
            found.setdefault(one, []).append(other)
            found.setdefault(other, []).append(one)
    return found


def spelled_out(text: str) -> str:
    """The text as a model that knows no studio would want to read it."""
    text = _MARK.sub(lambda mark: f"shot {mark[3]}" if mark[1] == "sh" else mark[0], text.lower())
    text = re.sub(r"/(?:obj|stage|out|mat)/|[/_]", " ", text)
    return re.sub(r"[a-z]+", lambda word: _SPELLED_OUT.get(word[0]) or _plural(word[0]), text)


def _plural(word: str) -> str:
    return f"{_SPELLED_OUT[word[:-1]]}s" if word[-1] == "s" and word[:-1] in _SPELLED_OUT else word


def asks_for_present(lowered: str) -> bool:
    return bool(_PRESENT.search(lowered))


def asks_for_discussion(lowered: str) -> bool:
    return bool(_DISCUSSION.search(lowered))


def dates_in(lowered: str, years: range) -> tuple[list[Span], str]:
    """The local days or month that a question names, in each year it may mean, and the question without them."""
    for pattern in _DATES:
        if found := pattern.search(lowered):
            return list(_spans(found.groupdict(), years)), lowered.replace(found[0], " ")
    for words, (first, last) in _DAYS_AGO.items():
        if words in lowered:
            today = date.today()
            return [_span(today - timedelta(first), today - timedelta(last - 1))], lowered.replace(words, " ")
    return [], lowered


def _spans(parts: dict[str, str | None], years: range) -> Iterator[Span]:
    name, day = parts["month"] or "", parts.get("day")
    month = int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
    for year in [int(parts["year"])] if parts["year"] else years:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            start = date(year, month, int(day or 1))
            yield _span(start, start + timedelta(1) if day else (start + timedelta(31)).replace(day=1))


def _span(start: date, end: date) -> Span:
    first, last = (datetime(each.year, each.month, each.day).timestamp() for each in (start, end))
    return first, last
