"""Shortens an image's name so that it can still be told from the others."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

_WORD = re.compile(r"\d+|[^\W\d_]+")
_FEWEST_WORDS = 2  # such as an image's number and an object's


def word_counts(names: Iterable[str]) -> Counter[str]:
    """How many of the names have each word or number."""
    return Counter(word for name in set(names) for word in set(_WORD.findall(name)))


def shortened(name: str, counts: Counter[str], fits: Callable[[str], bool]) -> str:
    """Without as many of its words as it takes to fit. Those that most names share go first."""
    words = list(_WORD.finditer(name))
    by_rarity = sorted(range(len(words)), key=lambda place: (counts[words[place][0]], -place))
    text = name
    for count in range(len(words) - 1, _FEWEST_WORDS - 1, -1):
        if fits(text):
            break
        text = _with_only(name, words, set(by_rarity[:count]))
    return text


def _with_only(name: str, words: list[re.Match], kept: set[int]) -> str:
    """Each run of other words, with the signs around it, becomes an ellipsis."""
    text = ""
    for place, word in enumerate(words):
        if place not in kept:
            text = text.removesuffix("…") + "…"
        elif text.endswith("…"):
            text += "#" * name.endswith("#", 0, word.start()) + word[0]
        else:
            text += name[words[place - 1].end() if place else 0 : word.end()]
    return text if text.endswith("…") else text + name[words[-1].end() :]
