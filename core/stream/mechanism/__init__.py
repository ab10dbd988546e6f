"""The stream mechanism on arrays: the meter that adds noise, the allocators that steer it, and the feed."""
