"""The list that gates read, its deadlines, and the gate's rule. No I/O and no clock."""
