"""Seeded strings and decimal numbers for comparing text handling with R's."""

# ruff: noqa: RUF001  (confusable characters are the subject)

import random
import string
import unicodedata
from decimal import Decimal

ALPHABETS = {
    "ascii": string.printable + "\x01\x1f\x7f",
    "case": "aAbB \x01_1",
    "latin": "aAeEoOlLsSzZéÉèêëñÑøØłŁæÆœŒßẞåÅçðþđİıŉǆªºﬁ·",
    "combining": "aeoAE\u0300\u0301\u0302\u0308\u030a\u0323\u0327\u200d\u00ad",
    "greek": "αβγσςΣΑάΆϊΐωΩµμa",
    "cyrillic": "аеёийЙИяЯіїґђљa",
    "cjk": "一二三中文日本語漢字高低男女㐀𠀀あアァｱがーんㄅ한국가a",
    "other": "אבשابتآकखिำเกขაბԱա",
    "symbols": "<>=≤≥≠±+-−–—×÷°%‰$£€¥₹¢©®™§†•…‘’“”«»¿¡ \u00a0_a1",
    "digits": "0129²½①٣३１Ⅳ.,-a",
    "emoji": "😀😢👍🏽❤\ufe0f🔥🥲🫠🇩🇪\u200d👩✓★a1",
}


def generate_strings(count: int, seed: int) -> dict[str, list[str]]:
    """Return up to `count` distinct strings per alphabet, and from all alphabets combined."""
    rng = random.Random(seed)
    samples = {}
    for name, alphabet in (ALPHABETS | {"combined": "".join(ALPHABETS.values())}).items():
        texts = ["".join(rng.choices(alphabet, k=rng.randint(1, 5))) for _ in range(count)]
        texts[::3] = [unicodedata.normalize("NFD", text) for text in texts[::3]]
        samples[name] = list(dict.fromkeys(texts))
    return samples


def generate_decimals(count: int, seed: int) -> list[str]:
    """Return `count` numbers of each kind: fixed, shortest, long, extreme, and near a tie."""
    rng = random.Random(seed)

    def draw_digits(max_length: int) -> str:
        digits = "".join(rng.choices(string.digits, k=rng.randint(1, max_length)))
        point = rng.randint(0, len(digits))
        return rng.choice(("", "-", "+")) + digits[:point] + "." + digits[point:]

    def draw_tie() -> str:
        return f"{(2 * rng.randrange(2**52, 2**53) + 1) * Decimal(2) ** rng.randint(-90, 30):e}"

    generators = (
        lambda: f"{rng.gauss():.6f}",
        lambda: repr(rng.gauss() * 10 ** rng.randint(-30, 30)),
        lambda: draw_digits(60),
        lambda: f"{draw_digits(25)}{rng.choice('eE')}{rng.randint(-350, 320):+}",
        lambda: f"{draw_digits(20)}e{rng.randint(-335, -295)}",
        lambda: str(2 ** rng.randint(60, 72) + rng.randint(-40, 40)),
        draw_tie,
    )
    return [generate() for generate in generators for _ in range(count)]


EDGE_DECIMALS = [
    *("0", "-0.0", "0e999", "1e999", "-1e99999999999", "1e-999", "1e-5000", "5.", ".5", "007"),
    *("1.280806", "4.9e-324", "2.4703282292062327e-324", "2.4703282292062328e-324", "Inf", "-inf"),
    *("2.2250738585072014e-308", "2.2250738585072011e-308", "1e308", "1e23", "9007199254740993"),
    *("1.7976931348623157e308", "1.7976931348623158e308", "1.797693134862315708e308"),
    *("0." + "0" * 400 + "1e400", "9" * 308, "1" + "0" * 500 + "e-500"),
]
