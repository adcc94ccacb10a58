"""What the parts agree on: messages, topics, the line file and the model manifest."""
