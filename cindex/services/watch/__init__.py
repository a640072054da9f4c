"""Keeping everything fresh: events say when to look, and a whole build says what is stale."""
