"""Learners: scikit-learn regressors and classifiers that can run on the line."""
