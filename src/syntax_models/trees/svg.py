"""Drawing two aligned trees as SVG.

The source tree stands above its words and the target tree hangs below its own, so the two sentences
face each other and the links between words cross no branch. Lines between inner nodes would hide
both trees; a target node shows the number and colour of its source node instead.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from xml.sax.saxutils import escape

from syntax_models.trees.spans import SpanTree, display_width, visible

FONT_SIZE = 14
CHARACTER_WIDTH = 0.61 * FONT_SIZE
LINE_HEIGHT = 22
WORD_GAP = 14
COLUMN_WIDTH = 26
LEVEL_HEIGHT = 32
LINK_HEIGHT = 90
RADIUS = 9
MARGIN = 16
PAGE_WIDTH = 1000

INK, BRANCH, PAPER = "#1f2328", "#8c959f", "#ffffff"
# Each is dark enough to carry white digits.
COLOURS = (
    *("#0b62c4", "#c2410c", "#15803d", "#a21caf", "#0e7490", "#be123c"),
    *("#8a6d00", "#5b3fd1", "#475569", "#7c2d12", "#4d7c0f"),
)


class _Layout:
    """Where one tree's words and nodes go, measured from the left end of its row of words."""

    def __init__(self, tree: SpanTree, min_width: float = 0) -> None:
        self.tree = tree
        self.words = [visible(word) for word in tree.words]
        lengths = [display_width(word) * CHARACTER_WIDTH for word in self.words]
        columns = [max(length + WORD_GAP, COLUMN_WIDTH) for length in lengths]
        # A page shrinks a wide drawing until it cannot be read, so long rows stand words on end.
        self.turned = sum(columns) > max(PAGE_WIDTH, 1.5 * COLUMN_WIDTH * len(columns))
        if self.turned:
            columns = [COLUMN_WIDTH] * len(columns)
        self.row_height = max(lengths) + WORD_GAP if self.turned else LINE_HEIGHT
        spare = max(min_width - sum(columns), 0) / len(columns)
        self.edges = list(accumulate((column + spare for column in columns), initial=0.0))
        self.width = self.edges[-1]

        self.x = [self.middle(node.start, node.end) for node in tree.nodes]
        self.level = [0] * len(tree.nodes)
        for index in reversed(range(len(tree.nodes))):
            if children := tree.children[index]:
                self.x[index] = (self.x[children[0]] + self.x[children[-1]]) / 2
                self.level[index] = 1 + max(self.level[child] for child in children)
        self.height = self.row_height + self.reach(0) + RADIUS

    def middle(self, start: int, end: int) -> float:
        return (self.edges[start] + self.edges[end]) / 2

    def reach(self, index: int) -> float:
        """How far a node's centre lies from the row of words."""
        return RADIUS + 2 + self.level[index] * LEVEL_HEIGHT


def draw_alignment(
    source: SpanTree, target: SpanTree, links: Sequence[int], copied: Collection[int]
) -> str:
    """`links[i]` is the source node of target node `i`; links from `copied` nodes are dashed."""
    width = max(_Layout(source).width, _Layout(target).width)
    above, below = _Layout(source, width), _Layout(target, width)
    top, bottom = above.height, above.height + LINK_HEIGHT
    page = f'width="{width + 2 * MARGIN:.0f}" height="{bottom + below.height + 2 * MARGIN:.0f}"'
    source_tips = [f"{node.label}: {source.text(i)}" for i, node in enumerate(source.nodes)]
    target_tips = [
        f"{node.label}: {target.text(i)} ← {source.text(links[i])}"
        for i, node in enumerate(target.nodes)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {page} '
            f'viewBox="0 0 {width + 2 * MARGIN:.0f} {bottom + below.height + 2 * MARGIN:.0f}" '
            f'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="{FONT_SIZE}" '
            'text-anchor="middle" role="img">',
            _title(f"{source.text(0)} → {target.text(0)}"),
            # Its own paper keeps the drawing legible on a page of any colour.
            f'<rect {page} rx="8" fill="{PAPER}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})">',
            *_tree(above, top - above.row_height, -1, range(len(source.nodes)), source_tips),
            *_words(above, top - above.row_height),
            *_links(above, below, links, copied),
            *_words(below, bottom),
            *_tree(below, bottom + below.row_height, 1, links, target_tips),
            "</g>",
            "</svg>\n",
        ]
    )


def _words(layout: _Layout, top: float) -> Iterator[str]:
    y = top + layout.row_height / 2
    for position, word in enumerate(layout.words):
        x = layout.middle(position, position + 1)
        turn = f' transform="rotate(-90 {x:.1f} {y:.1f})"' if layout.turned else ""
        yield (
            f'<text class="word" x="{x:.1f}" y="{y + 0.35 * FONT_SIZE:.1f}" fill="{INK}"{turn}>'
            f"{escape(word)}</text>"
        )


def _tree(
    layout: _Layout, base: float, direction: int, numbers: Sequence[int], tips: Sequence[str]
) -> Iterator[str]:
    """Branches and nodes, growing from the height `base` upwards (-1) or downwards (1)."""
    x, y = layout.x, [base + direction * layout.reach(index) for index in range(len(numbers))]
    for parent, children in enumerate(layout.tree.children):
        # Right-angled branches never cross, however lopsided the tree.
        path = "".join(f"M{x[parent]:.1f} {y[parent]:.1f}H{x[c]:.1f}V{y[c]:.1f}" for c in children)
        yield _stroke("branch", path or _underline(layout, parent, y[parent]), BRANCH)
    for index, number in enumerate(numbers):
        yield (
            f'<g class="node">{_title(tips[index])}'
            f'<circle cx="{x[index]:.1f}" cy="{y[index]:.1f}" r="{RADIUS}" '
            f'fill="{_colour(number)}"/>'
            f'<text x="{x[index]:.1f}" y="{y[index] + 3.5:.1f}" font-size="10" '
            f'font-weight="bold" fill="{PAPER}">{number}</text></g>'
        )


def _links(
    above: _Layout, below: _Layout, links: Sequence[int], copied: Collection[int]
) -> Iterator[str]:
    top, bottom = above.height + 2, above.height + LINK_HEIGHT - 2
    halfway = (top + bottom) / 2
    for index, link in enumerate(links):
        if below.tree.children[index]:
            continue
        node = above.tree.nodes[link]
        start, end = above.middle(node.start, node.end), below.x[index]
        curve = (
            f"M{start:.1f} {top:.1f}C{start:.1f} {halfway:.1f} "
            f"{end:.1f} {halfway:.1f} {end:.1f} {bottom:.1f}"
        )
        yield _stroke("link", _underline(above, link, top) + curve, _colour(link), index in copied)


def _underline(layout: _Layout, index: int, y: float) -> str:
    """A line as wide as a node's words, if it has several."""
    start, end, _ = layout.tree.nodes[index]
    if end - start == 1:
        return ""
    return f"M{layout.edges[start] + 4:.1f} {y:.1f}H{layout.edges[end] - 4:.1f}"


def _stroke(kind: str, path: str, colour: str, dashed: bool = False) -> str:
    if not path:
        return ""
    dashes = ' stroke-dasharray="5 3"' if dashed else ""
    return (
        f'<path class="{kind}" d="{path}" fill="none" stroke="{colour}" '
        f'stroke-width="1.4"{dashes}/>'
    )


def _title(text: str) -> str:
    return f"<title>{escape(visible(text))}</title>"


def _colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]
