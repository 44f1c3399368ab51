"""Releases: noisy counts for a wide audience, and the log of what they have cost."""
