"""Pages and files: from a crawl, from an imported run, or from a directory."""
