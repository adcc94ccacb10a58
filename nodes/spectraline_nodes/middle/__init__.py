"""The nodes between instrument and sorter. Each runs one stage of a model, and holds no state."""
