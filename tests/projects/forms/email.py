from replying import replying

graph = replying(["named_like_a_library", __name__])
