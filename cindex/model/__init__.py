"""Plain data that passes between the layers."""
