"""Run the user's test command, and then chosen tests again. `lab.Lab` is the way in."""
