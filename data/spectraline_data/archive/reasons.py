"""Why an item has no grade, in words."""

REASONS = {
    "outlier": "Unlike the spectra that the model was trained on",
    "invalid": "The spectrum had empty or infinite bands",
    "saturated": "Too bright for the detector",
    "no_spectrum": "The instrument gave no spectrum",
    "no_reference": "No valid dark and white reference",
    "no_model": "The line had no model",
    "misfit": "The spectrum did not fit the model",
    "unknown_hash": "A node lacked the model, axis or reference",
    "no_outlet": "The grade has no outlet",
    "late": "No grade came before the deadline",
    "missed": "The sorter never heard of it",
    "unsynced": "The sorter was unsure of the time",
    "spool_full": "It could not be recorded",
}
