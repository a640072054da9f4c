"""Extracts links from the YAML files in which a framework declares its operators."""
