"""Asking cheap models first, and a strong one only where they are in doubt."""
