"""What frames add up to: board summaries, alarms and operators' decisions."""
