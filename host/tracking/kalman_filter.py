"""A constant-velocity Kalman filter for one coordinate. Numba compiles this module."""

_MANOEUVRE_SIGMAS = 3.5


class AxisFilter:
    """The state and covariance of one coordinate."""

    def __init__(self) -> None:
        self.position = 0.0
        self.speed = 0.0
        self.position_variance = 0.0
        self.covariance = 0.0
        self.speed_variance = 0.0


def reset_filter(axis: AxisFilter, position: float, variance: float, speed_variance: float) -> None:
    """Set `axis` to rest at `position`, with the given variances."""
    axis.position = position
    axis.speed = 0.0
    axis.position_variance = variance
    axis.covariance = 0.0
    axis.speed_variance = speed_variance


def correct_filter(
    axis: AxisFilter, innovation: float, dt_s: float, process_noise: float, variance: float
) -> None:
    """Advance `axis` by `dt_s` and apply a measurement with the given `variance`.

    `innovation` is the measurement minus the prediction. `process_noise` is the spectral density of
    the acceleration.
    """
    added_variance = process_noise * dt_s
    covariance = axis.covariance + dt_s * (axis.speed_variance + added_variance / 2)
    position_variance = axis.position_variance + dt_s * (
        2 * axis.covariance + dt_s * (axis.speed_variance + added_variance / 3)
    )
    speed_variance = axis.speed_variance + added_variance
    if innovation * innovation > _MANOEUVRE_SIGMAS * _MANOEUVRE_SIGMAS * (
        position_variance + variance
    ):
        # A bounce or a kick: allow for the change of speed that would explain the innovation.
        speed_change = innovation / max(dt_s, 0.015)
        speed_variance += speed_change * speed_change
        covariance += speed_change * innovation
        position_variance += innovation * innovation
    position_gain = position_variance / (position_variance + variance)
    speed_gain = covariance / (position_variance + variance)
    axis.position += axis.speed * dt_s + position_gain * innovation
    axis.speed += speed_gain * innovation
    axis.position_variance = (1 - position_gain) * position_variance
    axis.covariance = (1 - position_gain) * covariance
    axis.speed_variance = speed_variance - speed_gain * covariance


def predict_position(axis: AxisFilter, dt_s: float) -> float:
    """Return the position `dt_s` after the last measurement."""
    return axis.position + axis.speed * dt_s
