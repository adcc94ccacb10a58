"""What the drivers of instruments and of actuators share."""
