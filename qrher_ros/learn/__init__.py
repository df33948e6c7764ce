"""How a policy is made: settings, networks, replay, the update, the run and the export."""
