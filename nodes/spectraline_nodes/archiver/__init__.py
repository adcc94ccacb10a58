"""The archiver: takes over what the spools hold, and writes it to the archive."""
