"""Setting up editors: their files are the user's too, so ours is merged into them."""
