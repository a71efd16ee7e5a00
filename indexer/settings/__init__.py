"""Every setting, declared once with its default and help. Cheap to import."""
