"""The instrument node: from a driver to numbered, spooled items on the bus."""
