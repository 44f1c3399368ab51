"""Deciding which figures a wide audience may see."""
