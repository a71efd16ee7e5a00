"""Crawls a site into a run directory. Usable alone: it never imports the indexer."""
