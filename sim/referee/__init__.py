"""The rules, restart placement and match statistics."""
