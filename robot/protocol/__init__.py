"""Encoders and decoders for radio frames."""
