"""What each problem is: observation, command, success, resets and network features."""
