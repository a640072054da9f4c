"""The checkout: its settings, its state folder, and the files that we put into it."""
