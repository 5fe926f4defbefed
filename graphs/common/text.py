"""Keyword matching and extractive summaries, for English and Chinese."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from common.language import HAN

EMAIL_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been but by can could d did do does for from get
        had has have he her his how i if in into is it its just know ll long m many me much my of on or our
        please re s she should so some t take tell than that the their them then there these they this to
        up us ve was we were what when where which who why will with would you your""",
    )
)
_HAN_STOP_WORDS = re.compile(
    "为什么|怎么样|什么|怎么|怎样|如何|多久|多少|请问|可以|是否|应该|需要|一下|我们|你们|[的了吗呢吧啊是和我你请能]"
)


def terms(text: str) -> list[str]:
    """The words that carry meaning: English stems and, as Chinese has no spaces, pairs of characters."""
    found: list[str] = []
    for run in re.findall(rf"[{HAN}]+|[^\W_{HAN}]+", _HAN_STOP_WORDS.sub(" ", text.lower())):
        if re.match(f"[{HAN}]", run):
            found += [run[start : start + 2] for start in range(len(run) - 1)]
        elif run not in _STOP_WORDS:
            found.append(_stem(run))
    return found


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # It loads thirty languages, so it stays out of the server's start.
    import snowballstemmer  # type: ignore[import-untyped]

    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def coverage(query: str, text: str) -> float:
    """The share of the query's terms that occur in the text, from 0 to 1."""
    wanted = set(terms(query))
    found = wanted & set(terms(text))
    # A pair of characters that overlaps a pair that was found straddles two words, so is no miss.
    found_characters = set(re.findall(f"[{HAN}]", "".join(found)))
    missed = [term for term in wanted - found if found_characters.isdisjoint(term)]
    return len(found) / (len(found) + len(missed)) if found else 0.0


def mentions(pattern: str, text: str) -> bool:
    # ASCII word boundaries, so that `\b` also holds between a Chinese character and an English word.
    return re.search(pattern, text, re.IGNORECASE | re.ASCII) is not None


def sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n+", text)
    return [part.strip() for part in parts if part.strip()]


def best_sentences(query: str, texts: Iterable[str], limit: int) -> list[str]:
    """The sentences that share most with the query, best first."""
    scores = {sentence: coverage(query, sentence) for text in texts for sentence in sentences(text)}
    return sorted(filter(scores.__getitem__, scores), key=scores.__getitem__, reverse=True)[:limit]


def summarise(text: str, limit: int) -> list[str]:
    """The sentences that best represent the text, in their original order."""
    candidates = list(dict.fromkeys(sentences(text)))
    frequency = Counter(terms(text))
    ranked = sorted(candidates, key=lambda s: sum(frequency[term] for term in set(terms(s))), reverse=True)
    return sorted(ranked[:limit], key=candidates.index)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
