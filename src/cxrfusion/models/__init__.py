"""What every approach shares: the contract, the training loop, calibration, cross-validation and storage."""
