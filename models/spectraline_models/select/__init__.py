"""Band selection: scikit-learn selectors, one method to a module."""
