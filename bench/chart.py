"""Draws windrow's speed as a multiple of the fastest peer's, on a logarithmic axis."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from timing import Comparison

WIDTH, MARGIN, LINE = 860, 18, 19
LETTER = 7  # a generous width for one, since the viewer picks the font

# The chart has a background of its own, as a page's theme need not be the browser's.
STYLE = """
text{font:12.5px system-ui,Helvetica,Arial,sans-serif;fill:#1f2328}
.page{fill:#fff}.head{font-weight:600}.note{fill:#59636e}
.grid{stroke:#d9dee3}.one{stroke:#59636e}.win{fill:#2f81d6}.loss{fill:#e0701a}
@media(prefers-color-scheme:dark){text{fill:#e6edf3}
.page{fill:#0d1117}.note{fill:#9ba5b0}.grid{stroke:#2c333b}.one{stroke:#9ba5b0}}
"""


def text(x: float, y: float, words: str, style: str = "", anchor: str = "") -> str:
    extras = (f' class="{style}"' if style else "") + (f' text-anchor="{anchor}"' if anchor else "")
    return f'<text x="{x:.0f}" y="{y:.0f}"{extras}>{escape(words)}</text>'


def ticks(ratios: Sequence[float]) -> list[float]:
    """Round numbers that enclose the ratios, 0.5 and 2."""
    marks = [digit * 10.0**power for power in range(-6, 7) for digit in (1, 2, 5)]
    low = max(mark for mark in marks if mark <= min(0.5, *ratios))
    high = min(mark for mark in marks if mark >= max(2, *ratios))
    return [mark for mark in marks if low <= mark <= high]


def draw(groups: Mapping[str, Sequence[Comparison]]) -> str:
    """A bar for each comparison, under its group's title. There must be at least one."""
    every = [match for group in groups.values() for match in group]
    marks = ticks([match.ratio for match in every])
    left = 2 * MARGIN + LETTER * max(len(match.ours.case) for match in every)
    peers_at = WIDTH - MARGIN - LETTER * max(12, *(len(match.rival.contender) for match in every))
    right = peers_at - 70

    def x(ratio: float) -> float:
        return left + (right - left) * math.log(ratio / marks[0], marks[-1] / marks[0])

    title = "windrow's speed as a multiple of the fastest peer's"
    y = MARGIN + 2 * LINE
    shapes = [text(MARGIN, MARGIN + 10, title, "head"), text(peers_at, y, "fastest peer", "note")]
    shapes += [text(x(mark), y, f"{mark:g}", "note", "middle") for mark in marks]
    for heading, group in groups.items():
        y += LINE + 4
        shapes.append(text(MARGIN, y, heading, "head"))
        for mark in marks:
            path = f"M{x(mark):.0f}.5 {y + 5}v{LINE * len(group)}"
            shapes.append(f'<path d="{path}" class="{"one" if mark == 1 else "grid"}"/>')
        for match in group:
            y += LINE
            start, end = sorted((x(1), x(match.ratio)))
            shapes += [
                text(MARGIN, y, match.ours.case),
                f'<rect x="{start:.1f}" y="{y - 10}" width="{end - start:.1f}" height="12" '
                f'class="{"win" if match.ratio >= 1 else "loss"}"/>',
                text(
                    peers_at - 20, y, f"{match.ratio:.{2 if match.ratio < 10 else 0}f}×", "", "end"
                ),
                text(peers_at, y, match.rival.contender, "note"),
            ]
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + MARGIN}">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect {size} rx="6" class="page"/>',
            *shapes,
            "</svg>\n",
        ]
    )
