"""The probe: the plugin that flakeband hands to the project's own pytest.

It is copied to a temporary folder with `reports/ids.py`, and runs in the project's Python. So it
uses only the standard library and pytest, and works from Python 3.9 and pytest 6.2.
`pytest --flakeband` uses the same recorder and selection, so both give the same ids and text.
"""
