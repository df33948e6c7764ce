"""Train goal-reaching policies with QR-HER and serve them over ROS 2."""

# Launch files import this package in an interpreter that may lack its dependencies,
# so nothing is imported here.
__version__ = "0.3.1"
