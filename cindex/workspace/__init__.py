"""The checkout: its settings, its state directory, and the files that we put into it."""
