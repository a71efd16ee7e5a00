"""From a visitor's words to a reply, through an engine's index."""
