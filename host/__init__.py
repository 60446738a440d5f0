"""The touchline computer. It never knows whether the robots are real."""
