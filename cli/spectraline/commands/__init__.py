"""One module a command. Each imports its machinery only when it runs, so help is quick."""
