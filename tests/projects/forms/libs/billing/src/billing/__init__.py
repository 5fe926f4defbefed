from replying import replying

graph = replying(["dependency_folder", __name__])
