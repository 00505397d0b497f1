"""What users hand in, checked and encoded: inputs, targets, weights, and sources of rows."""
