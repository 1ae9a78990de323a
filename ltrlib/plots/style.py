"""How figures look: each method's colour and marker, our defaults for rcParams, and fonts."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import seaborn as sns
from matplotlib import font_manager, rcParams, rcParamsDefault

COLOURS = [*(sns.color_palette("colorblind")[i] for i in (0, 3, 2, 1, 4, 7, 9, 5)), "black", "#5d3a9b", "#8a8a00"]
MARKERS = "soD^vXP<oD^"
# A method's place in those lists. "RankSVM, query level" is RankSVM with a hollow marker and a dashed line.
METHODS = {
    "RankSVM": 0, "RankCosine": 1, "RankBoost": 2, "RankNet": 3, "Pointwise": 4, "BM25": 5, "Best feature": 5,
    "ListNet": 6, "AdaRank": 7, "Target only": 0, "Source only": 7, "AdaptRank": 8, "TransRank": 9,
    "Directly Mix": 10, "Fusion": 3, "Encoder alone": 2, "CosineMART": 8, "LambdaMART": 9,
}  # fmt: skip
DASHES = ("-", "--", ":", "-.")
DEFAULTS: dict[str, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.92",
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
}


def is_users(setting: Any) -> bool:
    return rcParams[setting] != rcParamsDefault[setting]


def settings(text: str) -> Any:
    """Our defaults for the rcParams that the user has left alone, with fonts that can draw this text."""
    ours = {setting: value for setting, value in DEFAULTS.items() if not is_users(setting)}
    return ours | {"font.family": [*rcParams["font.family"], *_fallback_fonts(text)]}


def _fallback_fonts(text: str) -> list[str]:
    """Installed fonts for the characters that the chosen one lacks."""

    def drawn_by(path: str, characters: set[str]) -> set[str]:
        font = font_manager.get_font(path)
        return {character for character in characters if font.get_char_index(ord(character))}

    missing = {character for character in text if character.isprintable() and not character.isascii()}
    missing -= drawn_by(font_manager.findfont(font_manager.FontProperties()), missing)
    names = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        # Last Resort has every character, but only as a box.
        is_usable = font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
        if missing and is_usable and (found := drawn_by(font.fname, missing)):
            names.append(font.name)
            missing -= found
    return names


def series_styles(names: Sequence) -> dict[Any, dict[str, Any]]:
    """Each name's colour, marker and dashes. A known method has the same ones in every figure."""
    colours = rcParams["axes.prop_cycle"].by_key().get("color", COLOURS) if is_users("axes.prop_cycle") else COLOURS
    families = {name: str(name).split(", ")[0] for name in names}
    taken = {METHODS[family] for family in families.values() if family in METHODS}
    free = (i for i in count() if i not in taken)
    places = dict(METHODS)
    styles = {}
    for name, family in families.items():
        if family not in places:
            places[family] = next(free) % len(COLOURS)
        variants = [family, *(other for other in names if families[other] == family != str(other))]
        variant = variants.index(name) if name in variants else 0
        colour = colours[places[family] % len(colours)]
        styles[name] = {
            "color": colour,
            "marker": MARKERS[places[family]],
            "markerfacecolor": "white" if variant else colour,
            "linestyle": DASHES[variant % len(DASHES)],
        }
    return styles
