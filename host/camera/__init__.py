"""The built-in vision: from a webcam's images to detections for the tracker."""
