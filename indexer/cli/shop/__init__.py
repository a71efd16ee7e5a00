"""Quillwort Home, the invented shop that `sitedex demo` indexes."""
