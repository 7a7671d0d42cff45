"""Pure checks of what a model said and did."""
