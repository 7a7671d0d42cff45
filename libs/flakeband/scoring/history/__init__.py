"""What happened to one test. This package records and forgets, and judges nothing."""
