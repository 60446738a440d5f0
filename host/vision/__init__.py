"""Vision sources, their clocks, and input to the tracker."""
