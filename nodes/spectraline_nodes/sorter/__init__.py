"""The sorter node: one decision, one action and one record for every item."""
