"""Grade food on a moving line from its spectrum."""
