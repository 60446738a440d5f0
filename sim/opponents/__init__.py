"""The built-in opponents. Like most league teams they run on the host and send wheel speeds.

They use the same camera model and tracker as the coach, and share no skills with `robot`.
"""
