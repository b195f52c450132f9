"""Updates of a QR decomposition."""
