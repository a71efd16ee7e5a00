"""Says how a score came about, from what each leaf of the query scores alone."""

from collections.abc import Mapping

from indexer.engines.description import describe
from indexer.model.query import AllOf, AnyOf, Node, ScorePart

Shares = list[tuple[Node, float]]

_ROUNDING = 1e-4  # Solr's scores have seven digits


def explain(node: Node, alone: Mapping[Node, float], score: float) -> tuple[ScorePart, ...]:
    """`alone` has the leaves that match."""
    parts = [ScorePart(describe(leaf), value) for leaf, value in _shares(node, alone) or () if value]
    total = sum(part.value for part in parts)
    if parts and abs(score / total - 1) > _ROUNDING:
        parts.append(ScorePart(f"boosts by source and field (× {score / total:.3g})", score - total))
    return tuple(parts)


def _shares(node: Node, alone: Mapping[Node, float]) -> Shares | None:
    """What each leaf adds to the score, or None if the node does not match."""
    if isinstance(node, AllOf):
        required = [_shares(child, alone) for child in node.children]
        if None in required or any(_shares(child, alone) is not None for child in node.without):
            return None
        extra = [_shares(child, alone) for child in node.bonus]
        return [share for shares in (*required, *extra) for share in shares or ()]
    if isinstance(node, AnyOf):
        found = [shares for child in node.children if (shares := _shares(child, alone)) is not None]
        if len(found) < max(node.minimum, 1):
            return None
        best = max(found, key=lambda shares: sum(value for _, value in shares))
        return [(leaf, value * (1 if shares is best else node.tie)) for shares in found for leaf, value in shares]
    return [(node, alone[node])] if node in alone else None
