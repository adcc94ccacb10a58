"""The parts of the `seabreeze` instrument."""
