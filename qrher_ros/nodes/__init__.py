"""ROS adapters. Only this package imports ROS."""
