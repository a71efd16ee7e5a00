import pytest

from crawler.config import describe
from indexer.model.errors import NotFound, UsageError
from indexer.settings.config import load_config

SITE = '[sources.help]\ntype = "site"\nstart = "https://example.com/"\n'


@pytest.fixture
def load(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "sitedex.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "sitedex.toml", tmp_path / "var")

    return written


def test_values_are_read_as_people_write_them(load, tmp_path, monkeypatch):
    monkeypatch.setenv("AT_ONCE", "3")
    text = SITE + 'filters = "f.txt"\nconcurrency = "${AT_ONCE}"\nkeep_failing = "2 Days"\nmax_page_size = "1.5 MB"'
    site = load(text, "utf-8-sig").sources["help"]
    assert (site.start, site.filters, site.concurrency) == (("https://example.com/",), tmp_path / "f.txt", 3)
    assert (site.keep_failing, site.max_page_size) == (172800, 1572864)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SITE + "concurency = 2", 'unknown setting "sources.help.concurency"; did you mean "concurrency"'),
        ("[source.help]", 'unknown setting "source"; did you mean "sources"'),
        (SITE + "concurrency = 0", "concurrency must be at least 1"),
        (SITE + 'concurrency = "many"', "sources.help.concurrency: Expected `int`"),
        (SITE + 'delay = "soon"', "must be a duration"),
        (SITE + 'password = "x"', "logs in, so say whether everyone may search it"),
        ('[server]\ntoken = "${NOT_SET_HERE}"', "needs the environment variable NOT_SET_HERE"),
        ("[sources.help]\nstart = []", "needs a type"),
        ('[cores.main]\nengine = "lucene"', "must be one of whoosh, solr"),
        ('[cores."../up"]', "cannot name a core"),
        ('[cores.a]\naliases = "b"\n[cores.b]', '"b" names more than one core'),
        ("[server]\ntoken = ", "line 2|end of document"),
    ],
)
def test_a_bad_configuration_names_its_fault(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)


def test_cores_are_found_by_alias_and_by_language(load):
    catalog = '[sources.p]\ntype = "catalog"\npath = "p.csv"\ncore = "Shop"\n'
    catalog += 'locales = ["en", "de"]\ncore_per_language = true'
    config = load('[cores.main]\naliases = ["MC_10001"]\n' + catalog)
    assert config.find_core("MC_10001") == "main"
    assert [config.find_core("Shop", language=language) for language in ("de-CH", "")] == ["Shopde", "Shopen"]
    with pytest.raises(NotFound, match='did you mean "main"'):
        config.find_core("mian")


def test_a_description_holds_no_secret(load):
    site = load(SITE.replace("//", "//me:hunter2@") + 'public = true\nheaders.Authorization = "hunter2"').sources[
        "help"
    ]
    assert "hunter2" not in str(describe(site))
