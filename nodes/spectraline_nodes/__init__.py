"""The processes of a line: each is a handler from messages to messages."""
