"""The admin console: pages over the same operations that the API and the command line offer."""
