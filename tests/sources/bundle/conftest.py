from tests.sources.bundle.shelf import shelf  # noqa: F401
