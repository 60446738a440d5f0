"""Translation of the controller to MicroPython's viper."""
