"""How a trained policy runs: its file, inference, scoring and control. Never imports torch."""
