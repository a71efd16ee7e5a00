"""Turns pages, files, products and CMS content into one search."""
