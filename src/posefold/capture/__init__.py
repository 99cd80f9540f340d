"""From photographs to posed, masked views and a shape; and calibration."""
