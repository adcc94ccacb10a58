"""From spectra and lab values to a model file, with figures that no choice has seen."""
