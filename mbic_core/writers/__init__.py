"""Result files: written whole or not at all, with users' text kept as text."""
