"""Running a program under its debugger, in the terminal."""
