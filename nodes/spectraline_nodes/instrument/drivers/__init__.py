"""One module a kind of instrument. Each has `create(settings, bench)`."""
