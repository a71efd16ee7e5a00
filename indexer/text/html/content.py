"""Decides which lines of a page are its own content. When in doubt, a line is kept."""

from bisect import bisect_left

from selectolax.lexbor import LexborNode

from indexer.text.html.layout import HEADINGS, Block, Layout, Totals
from indexer.text.html.names import Hint, hint_of

SHORT_LINE = 40  # characters: a line no longer than this may as well be a label as a sentence
PARAGRAPH = 200  # characters: enough prose to be some page's whole content
ARTICLE = 500  # characters of prose in one place, below which a page is not trimmed as an article
_STRUCTURED = frozenset({"pre", "td", "th", "dt", "dd"})


def main_landmark(body: LexborNode) -> LexborNode:
    """The element that the page marks as its main content, if that can be believed; otherwise the body."""
    sizes = {node: len(node.text(strip=True)) for node in body.css('main, [role="main"]')[:8]}
    if not sizes:
        return body
    main = max(sizes, key=sizes.__getitem__)
    if any(size > PARAGRAPH and not _is_within(node, main) for node, size in sizes.items()):
        return body
    if sizes[main] < PARAGRAPH:
        elsewhere = sum(len(paragraph.text(deep=False, strip=True)) for paragraph in body.css("p"))
        return body if elsewhere > 5 * PARAGRAPH or not sizes[main] else main
    return main


def _is_within(node: LexborNode | None, outer: LexborNode) -> bool:
    while node and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def content_lines(layout: Layout, *, is_article: bool) -> bytearray:
    """For each line, whether it is kept."""
    page = _Page(layout)
    page.drop_furniture()
    if is_article and page.trim_to_article():
        return page.kept
    if page.is_whole_body:
        page.drop_outer_links()
    else:
        page.restore_lone_lists()
    return page.kept


class _Page:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.root = layout.blocks[0]
        self.is_whole_body = self.root.tag == "body"
        self.kept = bytearray(b"\1") * len(layout.lines)
        self.hints = [(block, hint) for block in layout.blocks[1:] if (hint := hint_of(block))]
        self.titles = [block for block in layout.blocks if block.tag == "h1"]
        self._title_lines = [block.start for block in self.titles]
        self._own: set[int] | None = None
        self._flows: set[int] | None = None

    def drop_furniture(self) -> None:
        # The surest go first, so that a long footer or comment thread does not outweigh the content afterwards.
        for stage in (range(Hint.HIDDEN, Hint.FURNITURE + 1), range(Hint.LINKS, Hint.HIDDEN)):
            if suspects := [(block, hint) for block, hint in self.hints if hint in stage]:
                prose = self._prose()
                self._drop([block for block, hint in suspects if self._is_furniture(block, hint, prose)])

    def _is_furniture(self, block: Block, hint: Hint, prose: Totals) -> bool:
        share = prose.of(block) / (prose.of(self.root) or 1)
        has_title = self._has_title(block)
        links = self.layout.link_share(block)
        if has_title and (share > 0.5 or (hint < Hint.MASTHEAD and not self._is_logo(block))):
            return False  # a wrapper with a misleading name, or an element that was never closed
        match hint:
            case Hint.FURNITURE:
                return True
            case Hint.MASTHEAD:
                return not self._in_content(block) and not (has_title and links < 0.2) and prose.of(block) < ARTICLE
            case Hint.COMMENTS:  # on a forum they are the content
                return prose.before[block.start] >= PARAGRAPH
            case Hint.HIDDEN:
                return share < 0.7 or prose.of(block) < PARAGRAPH
            case Hint.EXTRA:
                return block.tag == "button" or (share < 0.4 and prose.of(block) < 2 * ARTICLE)
            case Hint.BESIDE:
                if links < 0.4 and self._among_paragraphs(block):
                    return False
                return share < 0.5 or links > 0.5 or prose.of(block) < PARAGRAPH
            case Hint.LINKS:
                return links > 0.5 and share < 0.5
        return False

    def trim_to_article(self) -> bool:
        """Keep the headline and the run of prose, without teasers and bylines. False if there is no such run."""
        layout, prose = self.layout, self._prose()
        total = prose.of(self.root)
        details = [block for block, hint in self.hints if hint == Hint.DETAIL and not self._has_title(block)]
        if total < ARTICLE:
            return False
        before = self.kept[:]
        self._drop([block for block in details if prose.of(block) < 0.3 * total])
        core = self._core()
        if self._prose().of(core) < ARTICLE:
            self.kept = before
            return False
        title = self._title_of(core)
        lead = title.end if title else core.start
        for line, text in enumerate(layout.lines):
            if not core.start <= line < core.end:
                is_title = title is not None and title.start <= line < title.end
                is_lead = lead <= line < core.start and len(text) - 2 * layout.linked[line] > 2 * SHORT_LINE
                if not (is_title or is_lead or layout.owners[line].tag in _STRUCTURED):
                    self.kept[line] = 0
        return True

    def drop_outer_links(self) -> None:
        """Drop lists of links that lie outside the block that holds both the title and the prose."""
        frame = self._core()
        title = self._title_of(frame) or next((b for b in self._kept_blocks() if b.tag in HEADINGS), None)
        if self._prose().of(frame) < 2 * SHORT_LINE:
            return
        while title and frame.parent and not frame.holds(title):
            frame = frame.parent
        first = min(frame.start, title.start) if title else frame.start
        if title and frame is self.root:
            first = title.start
        elif not title and frame.parent and frame.tag == "p":
            frame = frame.parent
        outside = (b for b in self.layout.blocks if b.end <= first or b.start >= frame.end)
        menus = [b for b in outside if self.layout.link_share(b) > 0.7 and not self._has_title(b)]
        self._drop(menus)

    def restore_lone_lists(self) -> None:
        """A table of contents is the content of a page whose main part holds nothing else."""
        lines = zip(self.kept, self.layout.lines, self.layout.owners, strict=True)
        if not any(kept and owner.tag not in HEADINGS for kept, _, owner in lines):
            for block, hint in self.hints:
                if hint == Hint.LINKS or block.tag == "nav":
                    self.kept[block.start : block.end] = b"\1" * (block.end - block.start)

    def _prose(self) -> Totals:
        """The characters in sentences: those past a label's length, outside links."""
        lines = zip(self.kept, self.layout.lines, self.layout.linked, strict=True)
        return Totals(
            [own if kept and (own := len(text) - linked) > SHORT_LINE else 0 for kept, text, linked in lines]
        )

    def _core(self) -> Block:
        """The block in which prose most outweighs links and labels."""
        layout = self.layout
        worth = Totals(
            [
                _worth(len(text), linked, owner.tag) if kept else 0
                for kept, text, linked, owner in zip(
                    self.kept, layout.lines, layout.linked, layout.owners, strict=True
                )
            ]
        )
        return max(reversed(layout.blocks), key=worth.of)

    def _kept_blocks(self) -> list[Block]:
        return [block for block in self.layout.blocks if self.kept[block.start]]

    def _title_of(self, core: Block) -> Block | None:
        """The last h1 before the core, unless the core has its own."""
        titles = [title for title in self.titles if self.kept[title.start] and title.start < core.end]
        return next((title for title in titles if core.holds(title)), titles[-1] if titles else None)

    def _has_title(self, block: Block) -> bool:
        return bisect_left(self._title_lines, block.start) < bisect_left(self._title_lines, block.end)

    def _is_logo(self, block: Block) -> bool:
        """Whether the h1 in this block is a link, or only one of several."""
        title = self.titles[bisect_left(self._title_lines, block.start)]
        return len(self.titles) > 1 or self.layout.link_share(title) > 0.9

    def _in_content(self, block: Block) -> bool:
        if self._own is None:
            self._own = set()
            for each in self.layout.blocks:
                if each.tag in ("article", "section", "main") or id(each.parent) in self._own:
                    self._own.add(id(each))
        return not self.is_whole_body or id(block.parent) in self._own

    def _among_paragraphs(self, block: Block) -> bool:
        """Whether its parent also holds running text or headings, as with a note or a boxed aside."""
        if self._flows is None:
            size = self.layout.size
            self._flows = {
                id(each.parent)
                for each in self.layout.blocks
                if each.tag in HEADINGS or (each.end - each.start == 1 and size.of(each) > 2 * SHORT_LINE)
            }
        return block.parent is not None and block.parent.tag != "body" and id(block.parent) in self._flows

    def _drop(self, blocks: list[Block]) -> None:
        done = 0
        for block in blocks:  # in document order, so nested blocks cost nothing more
            if block.end > done:
                self.kept[block.start : block.end] = bytes(block.end - block.start)
                done = block.end


def _worth(size: int, linked: int, tag: str) -> int:
    own = size - linked
    if tag in _STRUCTURED:
        return own - linked
    return own - (linked if linked > own else 0) - SHORT_LINE // 2
