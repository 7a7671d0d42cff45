"""What users write: skills and their cases."""
