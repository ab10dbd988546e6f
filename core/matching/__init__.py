"""Map matching: the road, the direction and the distance of the way between two fixes."""
