"""A source tree, a target tree, and the links between them."""

from dataclasses import dataclass
from typing import Any

from syntax_models.trees.glyphs import display_width, visible
from syntax_models.trees.spans import SpanTree
from syntax_models.trees.svg import draw_alignment


@dataclass(frozen=True, repr=False)
class Alignment:
    """How a grammar derives a target from a source. Prints as text, and as SVG in a notebook."""

    source: SpanTree
    target: SpanTree
    links: tuple[int, ...]
    """For each target node, the index of the source node that it translates."""
    copied: frozenset[int] = frozenset()
    """The target nodes that repeat their source node's words."""

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and dictionaries, ready for JSON."""
        links = [
            {"source": source, "target": target, "copied": target in self.copied}
            for target, source in enumerate(self.links)
        ]
        return {"source": self.source.to_dict(), "target": self.target.to_dict(), "links": links}

    def to_svg(self) -> str:
        """A standalone SVG document."""
        return draw_alignment(self.source, self.target, self.links, self.copied)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        rows = _outline(self.target)
        margin = max(map(display_width, rows))
        lines = [f"source: {visible(self.source.text(0))}", *_outline(self.source), ""]
        lines.append(f"target: {visible(self.target.text(0))}")
        for index, (row, link) in enumerate(zip(rows, self.links, strict=True)):
            gap = " " * (margin - display_width(row))
            origin = visible(f"{self.source.nodes[link].label} {self.source.text(link)}")
            lines.append(f"{row}{gap}  ← {origin}{' (copied)' if index in self.copied else ''}")
        return "\n".join(lines)


def _outline(tree: SpanTree) -> list[str]:
    return [
        visible(branch + node.label + ("" if tree.children[index] else f" {tree.text(index)}"))
        for index, (node, branch) in enumerate(zip(tree.nodes, tree.branches(), strict=True))
    ]
