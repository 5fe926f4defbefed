from .replying import replying

graph = replying(["relative_at_the_top", __name__])
