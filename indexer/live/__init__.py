"""Follows a core's live generation for searching, without importing anything that jobs need."""
