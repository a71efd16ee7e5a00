"""Turns records into something searchable. Engines know nothing of sources."""
