"""Turns a parsed Solr query into the engine's nodes."""

from msgspec.structs import replace

from indexer.model.errors import UsageError
from indexer.model.query import AllOf, AnyOf, Everything, Filter, Node
from indexer.search.filters import ORDERED, between, exact_filter
from indexer.search.interpreter import Interpreter
from indexer.search.lucene import Between, Group, Present, Text, Tree
from indexer.search.pieces import marks_of, pieces, terms_of
from indexer.search.ranking import NOTHING, Ranking, all_of, any_of
from indexer.search.slots import fill_slots
from indexer.text.analysis import compounds

ANY_TEXT = ("", "text", "_text_")  # what Solr's sample schemas call the field that holds all text


class Translator:
    """Collects `marks`, the words to highlight, as it goes."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._visible = interpreter.visible
        self.marks: dict[str, float] = {}

    def node(self, tree: Tree, wanted: bool = True) -> Node:
        """A filter query or a prohibited clause is not `wanted`: its words are not highlighted."""
        if isinstance(tree, Group):
            return self._group(tree, wanted)
        if isinstance(tree, Text):
            return self._text(tree, wanted) or NOTHING
        if isinstance(tree, Between) and (tree.low, tree.high) != ("*", "*"):
            return self._between(tree)
        if tree.field in ANY_TEXT and isinstance(tree, Present):
            return Everything()
        return Filter(self._visible.field(tree.field, "filter by").name)

    def _group(self, group: Group, wanted: bool) -> Node:
        required, optional = (self._nodes(trees, wanted) for trees in (group.required, group.optional))
        without = self._nodes(group.prohibited, False)
        if required:
            return all_of(required, without, optional)
        if not optional:
            return all_of([Everything()], without) if without else NOTHING
        filters = [node for node in optional if isinstance(node, Filter) and (node.values or node.ranges)]
        if len(filters) == len(optional) and len({each.field for each in filters}) == 1:
            values, ranges = sum((f.values for f in filters), ()), sum((f.ranges for f in filters), ())
            return all_of([Filter(filters[0].field, values, ranges)], without)
        return all_of([any_of(optional)], without)

    def _nodes(self, trees: tuple[Tree, ...], wanted: bool) -> list[Node]:
        nodes = (self._text(tree, wanted) if isinstance(tree, Text) else self.node(tree, wanted) for tree in trees)
        return [node for node in nodes if node is not None]

    def _between(self, tree: Between) -> Filter:
        field = self._visible.field(tree.field, "filter by")
        if field.type not in ORDERED:
            raise UsageError(f"ranges are supported on numbers and dates, and {field.name} is neither")
        if "NOW" in tree.low + tree.high:
            raise UsageError("date math (NOW) is not supported; give the date itself")
        return Filter(
            field.name, ranges=(between(field, tree.low, tree.high, tree.include_low, tree.include_high),)
        )

    def _text(self, tree: Text, wanted: bool) -> Node | None:
        """None for mere punctuation, which Solr drops too."""
        visible, interpreter = self._visible, self._interpreter
        field = visible.fields.get(tree.field)
        if tree.field in visible.text_fields and (field is None or field.type == "text" or field.name == "title"):
            weights = {tree.field: 1.0}
        elif field is None and tree.field in ANY_TEXT:
            weights = visible.weights
        else:
            return exact_filter(visible.field(tree.field, "search"), tree.text, interpreter.paths)
        words = compounds(tree.text)
        if not words:
            return None
        ranking = Ranking(interpreter.lexicon, weights)
        ranking.lexicon.load(term for word in words for term in terms_of(word))
        if wanted:
            self.marks |= {term: ranking.idf(word) for word in words for term in marks_of(word)}
        if tree.quoted:
            return ranking.quoted(words)
        words = pieces(words)
        slots = fill_slots(words, ranking, interpreter.thesaurus.expand(words), (), prefix=False)
        return all_of([slot.node for slot in slots if not slot.optional])


def split_filters(node: Node) -> tuple[list[Filter], list[Node]]:
    """The filters that the node requires outright, which must hold on one variant, and the rest of it."""
    if isinstance(node, Filter):
        return [node], []
    if not isinstance(node, AllOf) or not any(isinstance(child, Filter | AllOf) for child in node.children):
        return [], [node]
    parts = [split_filters(child) for child in node.children]
    rest = [other for _, others in parts for other in others]
    filters = [each for found, _ in parts for each in found]
    return filters, [all_of(rest or [Everything()], node.without, node.bonus)]


def unscored(node: Node) -> Node:
    """The same matches, with no effect on the order."""
    if isinstance(node, Everything) or node is NOTHING:
        return node
    if isinstance(node, AllOf):
        return AllOf(tuple(map(unscored, node.children)), node.without)
    if isinstance(node, AnyOf):
        return replace(node, children=tuple(map(unscored, node.children)))
    return replace(node, boost=0.0)
