"""Many runs: planning and running them, and their tables and plots."""
