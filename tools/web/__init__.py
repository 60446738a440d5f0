"""The pitch-side page: its web server, and the backend of each view."""
