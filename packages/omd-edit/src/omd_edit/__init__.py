"""Line-anchored edits and file mentions for oh-my-dsh."""
