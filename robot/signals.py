"""Indices in the array of integers that the controller and the board share."""

# From the controller.
LEFT_DUTY = 0  # signed thousandths
RIGHT_DUTY = 1
KICK = 2
STOPPED_BY = 3  # 0 while the motors may run
# From the board.
LEFT_PULSES = 4  # encoder counts, which wrap at PULSE_MASK
RIGHT_PULSES = 5
BATTERY_MV = 6
LOOP_US = 7  # the longest pass of the loop since the last status frame
HAS_CRASHED = 8
SIGNAL_COUNT = 9

PULSE_MASK = 0xFFFF
