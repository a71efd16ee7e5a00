"""Where records come from. Sources know nothing of engines or the store."""
