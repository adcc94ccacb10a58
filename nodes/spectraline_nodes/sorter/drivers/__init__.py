"""One module a kind of actuator. Each has `create(settings, gate)`."""
