"""The `auto` learner: many pretreatments and models, blended by how well they cross-validate."""
