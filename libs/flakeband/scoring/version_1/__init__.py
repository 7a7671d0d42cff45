"""The scorer's state as release 1 stored it, and the upgrade to version 2."""
