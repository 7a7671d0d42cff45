"""What whole jobs show: causes, their owners, and sick boards. No I/O and no clock."""
