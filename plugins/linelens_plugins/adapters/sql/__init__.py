"""Tables of boards, results, findings and decisions."""
