"""What the page shows for each command."""
