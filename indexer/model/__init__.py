"""Plain typed data that crosses package borders. No I/O."""
