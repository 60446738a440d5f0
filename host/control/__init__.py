"""From tracked state to radio packets."""
