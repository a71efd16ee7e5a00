import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.settings.extract import ExtractSettings
from indexer.text.extract import extract
from indexer.text.html import fragment_text

SENTENCE = "Descale the kettle every month with a spoon of citric acid, and rinse it twice before you boil water."
PROSE = f"<p>{SENTENCE}</p>" * 6
TEXT = "\n".join([SENTENCE] * 6)
LINKS = '<ul><li><a href="/a">Teapots</a></li><li><a href="/b">Mugs</a></li></ul>'


def read(html, **options):
    return extract(html.encode(), "text/html", "", "http://shop.test/", ExtractSettings(**options))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<li>red</li><li>blue</li> un<b>believ</b>able", "red\nblue\nunbelievable"),
        ("<table><tr><td>red<td>blue</table>one<br>two", "red\nblue\none\ntwo"),
        ('<a href="/r">red</a><a href="/b">blue</a>', "red blue"),
        ("<x-size>S</x-size><x-size>M</x-size>", "S\nM"),
        ('m<sup>2</sup> of oak<sup><a href="#n">1</a></sup>', "m2 of oak 1"),
        ("<ruby>東<rt>とう</rt>京<rt>きょう</rt></ruby>", "東京"),
        ("<pre>if x:\n    <b>go</b>()\n\n</pre><p>a\n b", "if x:\n    go()\na b"),
        ("a<script>b</script><style>c</style><svg><text>d</text></svg><select><option>e</select><!-- f -->", "a"),
        ("Fish &amp; chips&nbsp;&lt;3", "Fish & chips <3"),
        ("<p>a\0(b&#0;</p>", "a(b\ufffd"),
        (" plain   words ", "plain words"),
    ],
)
def test_blocks_part_words_and_inline_markup_does_not(html, text):
    assert fragment_text(html) == read(html).body == text


def test_the_header_outranks_the_meta_tag_as_in_a_browser():
    content = '<meta charset="utf-8"><p>Café – 5 €'.encode("cp1252")
    assert extract(content, "text/html", "windows-1252", "http://a.test/", ExtractSettings()).body == "Café – 5 €"


@pytest.mark.parametrize(
    "page",
    [
        '<body class="has-sidebar">{}</body>',
        '<form id="aspnetForm">{}</form>',
        '<div class="layout-sidebar-left">{}</div>',
        '<div class="modal-open comments-enabled">{}</div>',
        '<div id="app" style="display: none">{}</div>',
        "<header>{}",
        "<main></main>{}",
        "<noscript>{}</noscript>",
    ],
)
def test_content_survives_a_misleading_wrapper(page):
    assert read(page.format(f"<h1>Care</h1>{PROSE}")).body == f"Care\n{TEXT}"


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav>{LINKS}</nav>",
        f"<div>{LINKS}</div>",
        f'<div role="navigation">Go to {LINKS}</div>',
        f'<div class="cookieBanner"><p>{"We use cookies to measure visits. " * 40}</p></div>',
        "<footer><p>Copyright The Kettle Company. All rights are reserved, everywhere.</p></footer>",
        f"<aside><h2>Popular</h2>{LINKS}</aside>",
        '<div class="share-buttons">Share this</div>',
        "<div hidden>Added to your cart</div><button>Back to top</button>",
    ],
)
def test_furniture_is_left_out_before_and_after_the_content(furniture):
    assert read(f"{furniture}<div><h1>Care</h1>{PROSE}</div>{furniture}").body == f"Care\n{TEXT}"


@pytest.mark.parametrize("wrapper", ["<main>{}</main>", "<div>{}</div>"])
@pytest.mark.parametrize(
    "content",
    [
        '<section id="comments"><h2>wanted</h2></section>',
        '<div class="section" id="cookies"><p>wanted</p></div>',
        '<div class="sidebar"><p>wanted</p></div>',
        '<aside role="doc-footnote"><a href="#r">wanted</a></aside>',
        '<div class="menu"><p>Soup, wanted</p></div>',
        '<div id="share-table"><table><tr><th>wanted</table></div>',
        '<table><tr><td class="comments">wanted</table>',
        '<div role="tabpanel" hidden>wanted</div>',
        '<h3><button>wanted</button></h3><div id="a1" hidden>Yes</div>',
        '<button aria-controls="a1">Why?</button><div id="a1" hidden>wanted</div>',
        "<details><summary>More</summary>wanted</details>",
        '<div class="card"><div class="header">wanted</div></div>',
        '<ul><li><a href="/x">wanted</a></li></ul>',
        '<pre><div class="comment">wanted</div></pre>',
    ],
)
def test_real_text_is_kept_whatever_it_is_called(wrapper, content):
    assert "wanted" in read(wrapper.format(f"<h1>Guide</h1>{PROSE}{content}")).body


def test_an_article_loses_its_byline_teasers_and_comments():
    teaser = f'<div><a href="/n">{"Another story about a kettle " * 3}</a><p>{SENTENCE[:50]}</p></div>'
    found = read(
        '<meta property="og:type" content="article"><header><h1><a href="/">Daily Tea</a></h1></header>'
        f'<h1>Care</h1><p class="byline">By our staff</p><div>{PROSE}</div>{teaser * 3}'
        f'<div id="comments">{PROSE * 3}</div>'
    )
    assert (found.title, found.body) == ("Care", f"Care\n{TEXT}")


def test_a_forum_keeps_its_comments():
    assert read(f'<h1>Limescale?</h1><div class="comments">{PROSE}</div>').body == f"Limescale?\n{TEXT}"


def test_a_product_page_keeps_its_short_lines():
    summary = '<div class="summary"><h1>Kettle</h1><p>£20</p><form><label>Colour: red</label></form></div>'
    found = read(f"<nav>{LINKS}</nav>{summary}<div>{PROSE}</div><ul><li>1.7 litres</ul>")
    assert found.body == f"Kettle\n£20\nColour: red\n{TEXT}\n1.7 litres"


@pytest.mark.parametrize("page", ["<h1>Index</h1>{}", "<main><h1>Index</h1><nav>{}</nav></main>"])
def test_a_page_of_links_keeps_them(page):
    assert read(page.format(LINKS)).body == "Index\nTeapots\nMugs"


@pytest.mark.parametrize(
    "page",
    [
        "",
        f"<header>Shop</header><nav>{LINKS}</nav><main></main><footer>Copyright</footer>",
        '<div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>',
        '<frameset><frame src="a.html"></frameset>',
    ],
)
def test_a_page_with_no_text_of_its_own_has_an_empty_body(page):
    assert read(page).body == ""


def test_keep_and_drop_overrule_the_defaults():
    page = '<nav class="k"><b class="k">one</b><i>two</i></nav><p>three</p><footer><h2 id="f">four</h2></footer>'
    found = read(page, keep=(".k", "footer", "nav"), drop=("i",))
    assert (found.body, found.sections[0].start) == ("one\nfour", 4)
    assert read(page, keep=(".absent",)).body == "three"
    assert read(page, main_content=False).body == "onetwo\nthree\nfour"
    assert read(page, drop=("body",)).body == read(page, drop=("*",)).body == ""


@pytest.mark.parametrize(
    "html",
    [
        '<h2 id="here">Refunds<a class="headerlink" href="#here">¶</a></h2>',
        '<h2><a name="here"></a>Refunds</h2>',
        '<h2><a id="user-content-here" href="#here"></a>Refunds</h2>',
        '<a name="here"></a>\n<h2>Refunds</h2>',
        '<p><a name="here"></a></p>\n<h2>Refunds</h2>',
        '<section id="here"><span id="old"></span><h2>Refunds <a href="#here"><span>#</span></a></h2></section>',
        '<div class="sect2" id="here"><div><div><h3>Refunds</h3></div></div></div>',
        '<h2 id="here">Refunds<button id="copy">Copy link</button></h2>',
        '<dl><dt id="here"><code>Refunds</code></dt><dt>No anchor</dt></dl>',
    ],
)
def test_a_section_takes_the_anchor_that_leads_to_it(html):
    found = read(f'<div id="page"><p>Intro</p>{html}<p>Within a week.</p></div>')
    assert [(s.anchor, s.heading, s.start) for s in found.sections] == [("here", "Refunds", 6)]
    assert found.body.startswith("Intro\nRefunds\n")


def test_a_heading_without_an_anchor_links_to_the_one_above_it():
    found = read('<h1 id="top">A</h1><h2 id="b">B</h2><h3>C</h3><h2>D</h2>')
    assert [section.anchor for section in found.sections] == ["top", "b", "b", ""]


def test_only_the_first_heading_opens_a_section_even_after_a_label():
    found = read('<section id="m"><a href="/src">Source</a><h2>len</h2><a id="e"></a><h3>Examples</h3></section>')
    assert [section.anchor for section in found.sections] == ["m", "e"]


def test_deep_nesting_is_read_without_recursion():
    assert read("<span><x-y>" * 20_000 + "<h2 id=a>deep</h2>").sections[0].heading == "deep"


TAGS = "div p h1 h2 nav main aside pre li table td dt svg template select button noscript a sup b x-y header"
PIECES = [
    *(form.format(tag) for tag in TAGS.split() for form in ("<{}>", "</{}>", "<{} id=a href=#a class=sidebar>")),
    *("word", "é", " ", "¶", "\x01", "\0", SENTENCE * 3, '<meta property="og:type" content="article">'),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_tag_soup_gives_clean_text_and_sections_that_point_at_their_headings(pieces):
    found = read("".join(pieces))
    assert not {"\0", "\x01"} & set(found.body)
    assert [s.start for s in found.sections] == sorted({s.start for s in found.sections})
    for section in found.sections:
        assert found.body[section.start :].split()[0].startswith(section.heading.split()[0])
