"""The participants of a study: identity, merging, counterbalancing rows and the audit log."""
