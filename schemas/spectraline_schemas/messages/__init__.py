"""Every message on the bus, one family a module."""
