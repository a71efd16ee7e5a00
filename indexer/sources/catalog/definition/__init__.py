"""Which properties a record has: from an XML definition file, from TOML, or inferred, as one model."""
